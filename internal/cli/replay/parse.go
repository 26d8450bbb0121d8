package replay

import (
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/auditlog"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
	"github.com/nodefall/nodefall/internal/source/gkelog"
)

// parse reads one entry. An upstream audit event belongs to auditCluster, which is zero if nothing names one.
func parse(data []byte, auditCluster fact.Cluster, withPasts bool) (fact.Parsed, []drainsigns.Sighting, error) {
	if !auditlog.IsEvent(data) {
		return gkelog.ParseWithSightings(data, withPasts)
	}
	if auditCluster == (fact.Cluster{}) {
		return fact.Parsed{}, nil, projection.ErrWhichCluster
	}
	return auditlog.ParseWithSightings(data, auditCluster, withPasts)
}
