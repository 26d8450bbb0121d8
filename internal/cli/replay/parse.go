package replay

import (
	"bytes"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/auditlog"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/source/logfile"
)

// reading is what the parsers made of an entry, whose JSON it does not keep.
type reading struct {
	entry     logfile.Entry
	parsed    fact.Parsed
	sightings []drainsigns.Sighting
	err       error
	// upstream is true for an audit.k8s.io event.
	upstream bool
	// renamed is the event under its other possible name, which its facts' IDs depend on. It is nil if the name is certain.
	renamed *reading
}

// readAs reads one entry. An upstream audit event belongs to auditCluster, which is zero if nothing names one.
func (x *Export) readAs(entry logfile.Entry, auditCluster fact.Cluster) (r reading) {
	r.entry = logfile.Entry{Position: entry.Position, Origin: entry.Origin}
	r.upstream = auditlog.IsEvent(entry.JSON)
	withPasts := x.listed != nil
	switch {
	case !r.upstream:
		r.parsed, r.sightings, r.err = gkelog.ParseWithSightings(entry.JSON, withPasts)
	case auditCluster == fact.Cluster{}:
		r.err = projection.ErrWhichCluster
	default:
		r.parsed, r.sightings, r.err = auditlog.ParseWithSightings(entry.JSON, auditCluster, withPasts)
	}
	if r.err != nil && bytes.Contains(entry.JSON, []byte("cloudaudit.googleapis.com")) {
		r.entry.Cloud = logfile.Google // A plain entry has no wrapper to say so.
	}
	return r
}
