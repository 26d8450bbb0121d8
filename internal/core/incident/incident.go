// Package incident groups a cluster's outages into the incidents that people are told of.
package incident

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// idPrefix starts every incident's ID, which is also its workflow's.
	idPrefix = "incident/"
	idLayout = "20060102T150405Z"
	// maxNames keeps an incident's record under Firestore's size limit.
	maxNames = 2000
)

// Incident is a cluster's outages, until a quiet period has passed with none.
// Its JSON form is part of the outward contract.
type Incident struct {
	ID       string `json:"id"`
	ShortID  string `json:"shortID"`
	Project  string `json:"project"`
	Location string `json:"location"`
	Cluster  string `json:"cluster"`
	// Start is that of the first outage. End is that of the last, and is empty while one lasts.
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	// Outage is the worst of them. It is empty if late facts left the incident with none.
	Outage dip.Outage `json:"outage,omitempty"`
	// Services holds namespace/name. ServicesOmitted counts those past the bound on the list.
	Services        []string `json:"services"`
	ServicesOmitted int      `json:"servicesOmitted,omitempty"`
	Episodes        []string `json:"episodes"`

	// MergedInto is set when late facts showed that its outages belong to another incident.
	MergedInto string `json:"mergedInto,omitempty"`
	// Related names the incidents from which it took outages over.
	Related []string `json:"related,omitempty"`
}

func newID(cluster fact.Cluster, start time.Time) string {
	return idPrefix + cluster.String() + "/" + start.Format(idLayout)
}

// ClusterOf returns the cluster of an incident's full ID, or false if id is none.
func ClusterOf(id string) (fact.Cluster, bool) {
	rest, ok := strings.CutPrefix(id, idPrefix)
	name, start := path.Split(rest)
	cluster, clusterErr := fact.ParseCluster(strings.TrimSuffix(name, "/"))
	_, startErr := time.Parse(idLayout, start)
	return cluster, ok && clusterErr == nil && startErr == nil
}

// ClusterID is the cluster's full identity.
func (i Incident) ClusterID() fact.Cluster {
	return fact.Cluster{Project: i.Project, Location: i.Location, Name: i.Cluster}
}

// Withdrawn reports whether late facts left the incident with no outage: it was a false alarm, or was merged.
func (i Incident) Withdrawn() bool { return i.Outage == "" }

// Span ends at Forever while an outage lasts.
func (i Incident) Span() projection.Interval {
	if i.End.IsZero() {
		return projection.Interval{From: i.Start, To: projection.Forever}
	}
	return projection.Interval{From: i.Start, To: i.End}
}

// Compare orders incidents by start, then ID.
func Compare(a, b Incident) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) }

// sumUp describes a group of outages, which are in order. It leaves the ID to the caller.
func sumUp(outages []dip.Dip) Incident {
	first := outages[0]
	i := Incident{Project: first.Project, Location: first.Location, Cluster: first.Cluster, Start: first.From}
	for _, d := range outages {
		i.End = projection.Latest(i.End, d.Span().To)
		i.Outage = dip.Worse(i.Outage, d.Outage)
		i.Services = append(i.Services, d.QualifiedName())
		i.Episodes = append(i.Episodes, d.Episodes...)
	}
	if i.End.Equal(projection.Forever) {
		i.End = time.Time{}
	}
	i.Services, i.Episodes = sortedOnce(i.Services), sortedOnce(i.Episodes)
	named := bulk.First(i.Services, maxNames, bulk.Record/2)
	i.Services, i.ServicesOmitted = named, len(i.Services)-len(named)
	i.Episodes = bulk.First(i.Episodes, maxNames, bulk.Record/2)
	return i
}

func sortedOnce(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
