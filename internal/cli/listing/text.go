package listing

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// WriteText writes a line for each episode, or all there is about one.
func (l *Listing) WriteText(w io.Writer) error {
	text := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if l.detailed {
		err := l.Each(func(e Item) error {
			l.writeDetail(text, e)
			return nil
		})
		return cmp.Or(err, text.Flush())
	}
	rows, err := l.rows()
	switch {
	case err != nil:
		return err
	case len(rows) > 0:
		err = termtext.WriteTable(w, slices.Insert(rows, 0, l.heading()))
	case len(l.unsure) > 0:
		fmt.Fprintln(text, "No episode is known to have hit the namespace.")
		l.writeWhyEmpty(text)
	default:
		fmt.Fprintln(text, "No episodes.")
		l.writeWhyEmpty(text)
	}
	l.writeNotes(text)
	return cmp.Or(err, text.Flush())
}

func (l *Listing) heading() termtext.Row {
	cells := []string{"ID", "FIRST LOSS", "WHERE", "NODES", "IMPACT"}
	if !l.fromFiles {
		cells = append(cells, "DELIVERY", "REVISION", "LAST ERROR")
	}
	return termtext.NewRow(append(cells, "WORST")...)
}

// rows keeps only each episode's line, since the widths of the columns depend on the last one too.
func (l *Listing) rows() ([]termtext.Row, error) {
	type line struct {
		firstLoss int64
		row       termtext.Row
	}
	var lines []line
	err := l.Each(func(e Item) error {
		lines = append(lines, line{e.FirstLoss.UnixMicro(), l.row(e)})
		return nil
	})
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.firstLoss, b.firstLoss) })
	rows := make([]termtext.Row, len(lines))
	for i := range lines {
		rows[i] = lines[i].row
	}
	return rows, err
}

func (l *Listing) row(e Item) termtext.Row {
	firstLoss := timetext.Format(e.FirstLoss, l.renderer.TextZone)
	cells := []string{e.ShortID, firstLoss, cmp.Or(e.Zone, "pool "+e.Pool), strconv.Itoa(len(e.Losses)), string(e.Impact())}
	if d := e.Delivery; !l.fromFiles {
		cells = append(cells, string(d.State), fmt.Sprintf("%d/%d", d.DeliveredRevision, d.DesiredRevision), cmp.Or(d.LastError, "-"))
	}
	return termtext.NewRow(append(cells, l.renderer.Headline(l.query.narrowed(e.Episode)))...)
}

func (l *Listing) writeNotes(w io.Writer) {
	if len(l.unsure) > 0 {
		short := make([]string, len(l.unsure))
		for i, id := range l.unsure {
			short[i] = projection.ShortID(id)
		}
		fmt.Fprintf(w, "\nNot listed, but may have hit the namespace, as their lists of Pods may be short: %s.\n", Names(short, 0))
	}
	switch {
	case len(l.skipped) == 0:
	case l.fromFiles:
		fmt.Fprintf(w, "\nSkipped in the whole input: %s\n", Counts(l.skipped))
	default:
		fmt.Fprintf(w, "\nLost VMs skipped: %s\n", Counts(l.skipped))
	}
}

func (l *Listing) writeDetail(w io.Writer, e Item) {
	fmt.Fprintf(w, "%s\nEpisode:\t%s (%s)\n", l.renderer.Text(e.Episode), termtext.Line(e.ID), e.ShortID)
	if d := e.Delivery; !l.fromFiles {
		fmt.Fprintf(w, "Delivery:\t%s; revision %d of %d delivered; last error: %s\n",
			d.State, d.DeliveredRevision, d.DesiredRevision, termtext.Line(cmp.Or(d.LastError, "none")))
	}
	for _, loss := range e.Losses {
		cause := string(loss.Cause)
		if loss.Evidence != "" {
			cause += " (" + termtext.Line(loss.Evidence) + ")"
		}
		fmt.Fprintf(w, "\n%s at %s: %s, impact %s\n", termtext.Line(loss.Node), timetext.FormatRFC3339(loss.At, l.renderer.TextZone), cause, loss.Impact)
		for _, pod := range loss.Pods {
			fmt.Fprintf(w, "  %s\t%s\t%s\n", termtext.Line(pod.Namespace+"/"+pod.Name), pod.Class, termtext.Line(string(pod.Kind)+" "+pod.Workload))
		}
		if omitted := omittedPods(loss); omitted > 0 {
			fmt.Fprintf(w, "  and %d more, which were counted but not stored\n", omitted)
		}
	}
}
