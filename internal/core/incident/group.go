package incident

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// longestIntake is how long an incident takes new outages, so that one which never ends does not hide all later ones.
const longestIntake = 24 * time.Hour

// maxRelated bounds the incidents from which one remembers taking outages over. The latest stay.
const maxRelated = 100

// Group is an incident and its outages, in order.
type Group struct {
	Incident
	Outages []dip.Dip
}

// Regroup sorts one cluster's outages into incidents, oldest first. The grouping depends on the outages
// alone. The stored incidents only lend their IDs, and those that are left over come back withdrawn.
func Regroup(outages []dip.Dip, stored []Incident, quiet time.Duration) []Group {
	groups := split(outages, quiet)
	free, used := map[string]Incident{}, map[string]bool{}
	for _, i := range stored {
		free[i.ID], used[i.ID] = i, true
	}
	take := func(g *Group, candidates []string) {
		if n := slices.IndexFunc(candidates, func(id string) bool { return free[id].ID != "" }); n >= 0 && g.ID == "" {
			g.ID, g.Related = candidates[n], free[candidates[n]].Related
			delete(free, g.ID)
		}
	}
	// If an incident falls apart, its message stays with the newest part, which may still be going on.
	for n := range slices.Backward(groups) {
		take(&groups[n], groups[n].formerIDs())
	}
	for n := range groups {
		g := &groups[n]
		take(g, nearby(g.Incident, stored, quiet))
		for start := g.Start; g.ID == ""; start = start.Add(time.Second) {
			if id := newID(g.ClusterID(), start); !used[id] {
				g.ID, used[id] = id, true
			}
		}
		g.ShortID = projection.ShortID(g.ID)
		g.Related = slices.DeleteFunc(sortedOnce(slices.Concat(g.Related, g.formerIDs())), func(id string) bool { return id == g.ID })
		g.Related = g.Related[max(len(g.Related)-maxRelated, 0):]
	}
	for _, i := range stored {
		if free[i.ID].ID != "" {
			groups = append(groups, Group{Incident: withdraw(i, groups)})
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return Compare(a.Incident, b.Incident) })
	return groups
}

func split(outages []dip.Dip, quiet time.Duration) []Group {
	var groups []Group
	var span projection.Interval
	for _, d := range slices.SortedFunc(slices.Values(outages), dip.Compare) {
		if len(groups) == 0 || d.From.After(span.To.Add(quiet)) || d.From.Sub(span.From) >= longestIntake {
			groups, span = append(groups, Group{}), d.Span()
		}
		span.To = projection.Latest(span.To, d.Span().To)
		last := &groups[len(groups)-1]
		last.Outages = append(last.Outages, d)
	}
	for n := range groups {
		groups[n].Incident = sumUp(groups[n].Outages)
	}
	return groups
}

// formerIDs are those of the incidents that the outages were in, oldest first.
func (g *Group) formerIDs() (ids []string) {
	for _, d := range g.Outages {
		if id := d.Tracking.Incident; id != "" {
			ids = append(ids, id)
		}
	}
	return sortedOnce(ids)
}

// nearby lets a real outage use the message of a false alarm that came just before it.
func nearby(i Incident, stored []Incident, quiet time.Duration) (ids []string) {
	for _, other := range stored {
		if other.MergedInto == "" && other.Start.Sub(i.Start).Abs() <= quiet {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

func withdraw(i Incident, groups []Group) Incident {
	i.End, i.Outage, i.Services, i.ServicesOmitted = i.Start, "", []string{}, 0
	for _, g := range groups {
		if slices.Contains(g.formerIDs(), i.ID) {
			i.MergedInto = g.ID
		}
	}
	return i
}
