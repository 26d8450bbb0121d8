package report

import (
	"io"

	"github.com/nodefall/nodefall/internal/text/jsonstream"
)

// WriteJSON writes the long lists an item at a time, since their text takes several times the report's own memory.
func (r *Report) WriteJSON(w io.Writer) error {
	object := jsonstream.NewObject(w)
	object.Field("source", r.Source)
	object.Field("inputs", r.Inputs)
	if !r.From.IsZero() {
		object.Field("from", r.From)
	}
	if !r.To.IsZero() {
		object.Field("to", r.To)
	}
	object.Field("window", r.Window)
	if r.Filter.isSet() {
		object.Field("filter", r.Filter)
	}
	object.Field("clusters", r.Clusters)
	object.Field("percentiles", r.Percentiles)
	object.Field("caveats", r.Caveats)
	object.Field("blindSpots", r.BlindSpots)
	if len(r.SnapshotLimits) > 0 {
		object.Field("snapshotLimits", r.SnapshotLimits)
	}
	object.Field("doubts", r.Doubts)
	object.Field("totals", r.Totals)
	object.Field("before", r.Before)
	if r.Currency != "" {
		object.Field("currency", r.Currency)
	}
	jsonstream.Slice(object, "changes", r.Changes)
	jsonstream.Slice(object, "hotspots", r.Hotspots)
	jsonstream.Slice(object, "services", r.Services)
	jsonstream.Slice(object, "outages", r.Outages)
	object.Field("forced", &r.Forced)
	object.Field("voluntary", &r.Voluntary)
	object.Field("abandonedDrains", r.AbandonedDrains)
	jsonstream.Slice(object, "gaps", r.Gaps)
	jsonstream.Slice(object, "drainsUnseen", r.DrainsUnseen)
	jsonstream.Slice(object, "measuredDips", r.MeasuredDips)
	return object.Close()
}
