package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/text/termtext"
)

// Table is one of those that CSV can hold.
type Table string

// The tables.
const (
	ServicesTable Table = "services"
	OutagesTable  Table = "outages"
	RatesTable    Table = "rates"
)

// Tables lists them, with the default first.
var Tables = []Table{ServicesTable, OutagesTable, RatesTable}

var (
	serviceColumns = []string{"cluster", "namespace", "service"}
	phaseColumns   = []string{"no_replacement_seconds", "waiting_for_node_seconds", "starting_seconds", "becoming_ready_seconds", "unknown_seconds"}
	harmColumns    = []string{"dips", "outages", "seconds_at_zero", "seconds_short", "complete"}
	rateColumns    = []string{"losses", "unwatched_losses", "node_hours", "per_1000_node_hours", "too_few_to_compare", "complete"}
)

// WriteCSV writes all rows of one table. A figure that is not known is empty.
func (r *Report) WriteCSV(w io.Writer, table Table) error {
	switch table {
	case OutagesTable:
		return csv.NewWriter(w).WriteAll(r.outageRecords())
	case RatesTable:
		return csv.NewWriter(w).WriteAll(r.rateRecords())
	default:
		return csv.NewWriter(w).WriteAll(r.serviceRecords())
	}
}

// asText keeps a spreadsheet from running a name as a formula, also one that splits cells at semicolons.
func asText(name string) string {
	name = strings.ReplaceAll(termtext.Line(name), ";", "\ufffd")
	if start := strings.TrimLeft(name, ` "`); start != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(start)[0]) {
		return "'" + name
	}
	return name
}

func integers(values ...int) (fields []string) {
	for _, value := range values {
		fields = append(fields, strconv.Itoa(value))
	}
	return fields
}

func ofWindowBefore(columns []string) (renamed []string) {
	for _, column := range columns {
		renamed = append(renamed, "before_"+column)
	}
	return renamed
}

func (r *Report) nameFields(name ServiceName) []string {
	return []string{asText(r.clusterName(name.Cluster)), asText(name.Namespace), asText(name.Service)}
}

func (p Phases) fields() []string {
	return integers(p.NoReplacement, p.WaitingForNode, p.Starting, p.BecomingReady, p.Unknown)
}

// fields also goes by the window, since a CSV has no other place to say that dips may be missing.
func (h *Harm) fields(window *Figures) []string {
	if h == nil {
		return make([]string, len(harmColumns))
	}
	return append(integers(h.Dips, h.Outages, h.SecondsAtZero, h.SecondsShort), strconv.FormatBool(h.Complete && window.Complete))
}

func (r *Report) serviceRecords() [][]string {
	records := [][]string{slices.Concat(serviceColumns, []string{"kind", "wanted", "worst_outage", "still_out"}, harmColumns, phaseColumns, ofWindowBefore(harmColumns))}
	for _, s := range r.Services {
		about := []string{asText(string(s.Kind)), strconv.Itoa(s.Wanted), string(s.Worst), strconv.FormatBool(s.StillOut)}
		records = append(records, slices.Concat(r.nameFields(s.ServiceName), about, s.fields(r.Totals), s.Phases.fields(), s.Before.fields(r.Before)))
	}
	return records
}

func (r *Report) outageRecords() [][]string {
	columns := []string{"outage", "from", "to", "causes", "stuck", "complete", "wanted", "fewest", "seconds_at_zero", "seconds_short"}
	records := [][]string{slices.Concat(serviceColumns, columns, phaseColumns)}
	for _, o := range r.Outages {
		to := ""
		if !o.To.IsZero() {
			to = o.To.Format(time.RFC3339)
		}
		about := []string{string(o.Outage), o.From.Format(time.RFC3339), to, asText(joined(o.Causes)), asText(joined(o.Stuck)), strconv.FormatBool(o.Complete)}
		records = append(records, slices.Concat(r.nameFields(o.ServiceName), about, integers(o.Wanted, o.Fewest, o.SecondsAtZero, o.SecondsShort), o.Phases.fields()))
	}
	return records
}

func (l *LossRate) fields(window *Figures) []string {
	if l == nil {
		return make([]string, len(rateColumns))
	}
	per1000 := ""
	if l.Per1000 != nil {
		per1000 = fmt.Sprintf("%.3f", *l.Per1000)
	}
	return []string{strconv.Itoa(l.Losses), strconv.Itoa(l.Unwatched), fmt.Sprintf("%.3f", l.NodeHours), per1000, strconv.FormatBool(l.TooFew), strconv.FormatBool(window.hasExactRates())}
}

func (r *Report) rateRecords() [][]string {
	records := [][]string{slices.Concat([]string{"kind", "by", "name"}, rateColumns, ofWindowBefore(rateColumns))}
	add := func(kind string, rates []Rate) {
		for _, rate := range rates {
			records = append(records, slices.Concat([]string{kind, string(rate.By), asText(rate.Name)}, rate.fields(r.Totals), rate.Before.fields(r.Before)))
		}
	}
	add("forced", r.Forced.Rates)
	add("voluntary", r.Voluntary.Rates)
	return records
}
