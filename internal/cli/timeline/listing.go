package timeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/text/jsonstream"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// Listing is what `incidents` prints without an ID. It reads the store while it is written.
type Listing struct {
	eachIncident func(visit func(storedIncident) error) (withdrawn int, err error)
	eachDip      func(visit func(dip.Dip) error) error
}

// List lists the incidents that overlap the query's window, without the withdrawn ones.
func (r Reader) List(ctx context.Context, q Query) *Listing {
	return &Listing{
		eachIncident: func(visit func(storedIncident) error) (int, error) { return r.eachIncident(ctx, q, visit) },
		eachDip:      func(visit func(dip.Dip) error) error { return r.eachDip(ctx, q, visit) },
	}
}

// WriteJSON writes the fields of Records.
func (l *Listing) WriteJSON(w io.Writer) error {
	var sent []alarm.Sent
	object := jsonstream.NewObject(w)
	jsonstream.List(object, "incidents", func(add func(Item) error) error {
		_, err := l.eachIncident(func(i storedIncident) error {
			sent = append(sent, i.notifications()...)
			return add(i.item())
		})
		return err
	})
	jsonstream.List(object, "dips", l.eachDip)
	sortByTime(sent)
	jsonstream.Slice(object, "notifications", sent)
	return object.Close()
}

// WriteText writes a line for each incident.
func (l *Listing) WriteText(w io.Writer) error {
	rows := []termtext.Row{termtext.NewRow("ID", "START", "STATE", "WORST", "SERVICES", "DELIVERY", "LAST ERROR", "NOTIFICATIONS", "PAGES", "HEADLINE")}
	hasPages := false
	withdrawn, err := l.eachIncident(func(i storedIncident) error {
		hasPages = hasPages || len(i.onCall.Pages) > 0
		rows = append(rows, i.listedRow())
		return nil
	})
	switch {
	case err != nil:
		return err
	case len(rows) == 1:
		rows[0] = termtext.NewRow("No incidents.")
	case !hasPages:
		dropPagesColumn(rows)
	}
	if err := termtext.WriteTable(w, rows); err != nil || withdrawn == 0 {
		return err
	}
	_, err = fmt.Fprintf(w, "\nNot listed: %s (false alarm, or merged into another).\n", plural(withdrawn, "withdrawn incident"))
	return err
}

func (i storedIncident) listedRow() termtext.Row {
	states, lastErrors := i.deliveryColumns()
	return termtext.NewRow(i.ShortID, timetext.Format(i.Start, i.zone), i.state(), string(i.Outage),
		strconv.Itoa(i.serviceCount()), states, lastErrors, i.notificationCount(), i.onCall.pagesColumn(), i.headline)
}

func dropPagesColumn(rows []termtext.Row) {
	for n, row := range rows {
		cells := row.Cells()
		pages := len(cells) - 2
		rows[n] = termtext.NewRow(slices.Delete(cells, pages, pages+1)...)
	}
}

// deliveryColumns names the channels only when there are several to tell apart.
func (i storedIncident) deliveryColumns() (states, lastErrors string) {
	var allStates, allErrors []string
	for _, d := range i.deliveries() {
		label := ""
		if len(i.entries) > 1 {
			label = cmp.Or(d.Channel, d.Route, "default") + ": "
		}
		allStates = append(allStates, label+string(d.State))
		if d.LastError != "" {
			allErrors = append(allErrors, label+d.LastError)
		}
	}
	return cmp.Or(strings.Join(allStates, ", "), "-"), cmp.Or(strings.Join(allErrors, ", "), "-")
}

func (i storedIncident) state() string {
	switch {
	case i.Withdrawn():
		return "withdrawn"
	case i.End.IsZero():
		return "going on"
	case slices.ContainsFunc(i.Outages, isRescheduled):
		return "rescheduled, readiness unknown"
	case slices.ContainsFunc(i.Outages, hasGaps):
		return "over within " + span(i.End.Sub(i.Start))
	}
	return "over after " + span(i.End.Sub(i.Start))
}

func (i storedIncident) serviceCount() int { return len(i.Services) + i.ServicesOmitted }

func (i storedIncident) notificationCount() string {
	return atLeast(i.mayLackNotifications()) + strconv.Itoa(len(i.notifications()))
}
