package timeline

import (
	"github.com/nodefall/nodefall/internal/notify/message"

	"github.com/nodefall/nodefall/internal/text/prose"
)

// signalFields give the stored signals of the outages that have a row.
func (i storedIncident) signalFields(rows []row) (fields []field) {
	for _, r := range rows {
		if line := (message.Renderer{}).SignalsLine(r.dip.Signals); line != "" {
			from := clockAfter(i.local(i.Start), r.dip.From)
			fields = append(fields, field{"Signals", prose.Name(r.dip.QualifiedName()).Words(" from " + from + ", " + line)})
		}
	}
	return fields
}
