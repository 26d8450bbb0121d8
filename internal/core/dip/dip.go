// Package dip works out what losses did to a service, across its whole cluster: from
// the first hit until it is whole again. The live path and replay both get their answers here.
package dip

import (
	"cmp"
	"math"
	"path"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Outage says how a dip broke its service's rule. It is empty if it kept to the rule.
type Outage string

// The outages.
const (
	Slow     Outage = "slow"     // a hit Pod went too long without a ready replacement
	Degraded Outage = "degraded" // too few Pods were ready
	Down     Outage = "down"     // none was
)

// Severity is higher for a worse outage, and 0 for none.
func (o Outage) Severity() int { return slices.Index([]Outage{Slow, Degraded, Down}, o) + 1 }

// Worse returns the worse of two outages.
func Worse(a, b Outage) Outage {
	if b.Severity() > a.Severity() {
		return b
	}
	return a
}

// End says how a dip ended.
type End string

// The ends of a dip.
const (
	Recovered End = "recovered"
	Removed   End = "removed" // its owner no longer wants any Pod
)

// Dip is one stretch in which losses left a service short. Its JSON form is part of the outward contract.
type Dip struct {
	Project   string     `json:"project"`
	Location  string     `json:"location"`
	Cluster   string     `json:"cluster"`
	Namespace string     `json:"namespace"`
	Service   string     `json:"service"`
	Workloads []Workload `json:"workloads"`

	From time.Time `json:"from"`
	// To and End are empty while the dip lasts. End stays empty if it was only Rescheduled.
	To  time.Time `json:"to,omitzero"`
	End End       `json:"end,omitempty"`

	// Wanted and Before count the wanted and the ready Pods just before the first hit.
	Wanted int `json:"wanted"`
	Before int `json:"before"`
	Fewest int `json:"fewest"`
	// ReadyNow and WantedNow are the latest counts, or those at the end.
	ReadyNow      int `json:"readyNow"`
	WantedNow     int `json:"wantedNow"`
	SecondsAtZero int `json:"secondsAtZero"`

	// Outage is the worst of Grades.
	Outage Outage  `json:"outage,omitempty"`
	Grades []Grade `json:"grades,omitempty"`
	// Overdue is set when it was slow, even if it was also worse than that.
	Overdue bool `json:"overdue,omitempty"`

	// Stuck lists all that held its replacements, and StuckNow what holds them still.
	Stuck            []fact.Obstacle        `json:"stuck"`
	StuckNow         []fact.Obstacle        `json:"stuckNow,omitempty"`
	SchedulingCauses []fact.SchedulingCause `json:"schedulingCauses,omitempty"`
	// Starting counts the replacements that exist and are not ready yet. Scheduled of them are on a working Node.
	Starting  int `json:"starting,omitempty"`
	Scheduled int `json:"scheduled,omitempty"`

	// Complete is false when the counts may be wrong. Doubt says why, and Gaps when.
	Complete bool                   `json:"complete"`
	Doubt    projection.CoverageGap `json:"doubt,omitempty"`
	Gaps     []Gap                  `json:"gaps,omitempty"`
	// BoundOnly is set when the feed has no readiness, so that bound Pods were counted.
	BoundOnly bool `json:"boundOnly,omitempty"`

	Episodes []string     `json:"episodes"`
	Causes   []fact.Cause `json:"causes"`
	// SharedNode names the Node on which the lost replicas sat together.
	SharedNode string    `json:"sharedNode,omitempty"`
	Standard   *Standard `json:"standard,omitempty"`
	// Advice names the rules of `nodefall check` that explain why so little was left.
	Advice []advice.Name `json:"advice,omitempty"`

	// These three tell the dip's course. They are bounded, and no figure above is read from them.
	Counts              []Count       `json:"counts"`
	Hits                []Hit         `json:"hits"`
	Replacements        []Replacement `json:"replacements"`
	HitsOmitted         int           `json:"hitsOmitted,omitempty"`
	ReplacementsOmitted int           `json:"replacementsOmitted,omitempty"`

	// Signals are stored apart from the dip, and attached by whoever shows it. No rule reads them.
	Signals Signals `json:"signals"`

	Tracking Tracking `json:"-"`
}

// Workload is one of the controllers that make up a service. Only twins have several.
type Workload struct {
	Kind fact.OwnerKind `json:"kind"`
	Name string         `json:"name"`
}

// Grade is the moment at which a dip became an outage, or a worse one.
type Grade struct {
	Outage Outage    `json:"outage"`
	At     time.Time `json:"at"`
}

// Gap is a stretch in which the feed said nothing. To is empty while the feed is stalled.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

// Standard counts the ready Pods that a service's standard twin had on standard Nodes.
type Standard struct {
	Before int `json:"before"`
	Fewest int `json:"fewest"`
}

// Count holds from an instant on.
type Count struct {
	At     time.Time `json:"at"`
	Ready  int       `json:"ready"`
	Wanted int       `json:"wanted"`
}

// Hit is a loss taking one Pod out of service.
type Hit struct {
	At      time.Time  `json:"at"`
	Pod     string     `json:"pod"`
	Node    string     `json:"node"`
	Cause   fact.Cause `json:"cause"`
	Episode string     `json:"episode"`
}

// Replacement is a Pod that was created during a dip. What had not happened by the dip's end has no time.
type Replacement struct {
	Name      string    `json:"name"`
	Node      string    `json:"node,omitempty"`
	Created   time.Time `json:"created"`
	Scheduled time.Time `json:"scheduled,omitzero"`
	// Running is also empty, though Ready is not, in a dip that an earlier release stored.
	Running time.Time `json:"running,omitzero"`
	Ready   time.Time `json:"ready,omitzero"`
	Gone    time.Time `json:"gone,omitzero"`
	Held    []Hold    `json:"held,omitempty"`
}

// Hold is an obstacle, and when a Pod first met it.
type Hold struct {
	Obstacle fact.Obstacle `json:"obstacle"`
	At       time.Time     `json:"at"`
}

// Tracking is what it takes to keep a dip up to date, and to notify of it.
type Tracking struct {
	ID     string `json:"id"`
	Family Family `json:"family"`
	// Incident is the ID of an outage's incident.
	Incident string `json:"incident,omitempty"`
	// Unlisted marks the record of hits that opened no dip. Only the episodes' rows use it.
	Unlisted bool    `json:"unlisted,omitempty"`
	Shares   []Share `json:"shares"`

	// AsOf is how far the feed had got, for a dip that is open.
	AsOf time.Time `json:"asOf,omitzero"`
	// EndKnown is when the end was certain. It follows To if wanted fell, or a Pod came out of a crash loop.
	// It is Forever until that Pod has stayed ready.
	EndKnown time.Time `json:"endKnown,omitzero"`
	// Until is the event time up to which a fact can change the dip. It is Forever while any can.
	Until time.Time `json:"until"`
	// Deadline is the event time at which the dip changes even if no fact about it comes.
	Deadline time.Time `json:"deadline,omitzero"`
	// Relapses are the stretches in which a further hit had the service down or degraded again.
	Relapses []projection.Interval `json:"relapses,omitempty"`
	// Unsure lists the stretches in which the counts are no ground for notifying anybody.
	Unsure []projection.Interval `json:"unsure,omitempty"`
}

// Share is what one episode did to one workload in a dip.
type Share struct {
	Episode  string   `json:"episode"`
	Workload Workload `json:"workload"`
	Pods     int      `json:"pods"`
	// Draining of them are waiting for their turn in a drain.
	Draining        int  `json:"draining,omitempty"`
	ReplacementsHit bool `json:"replacementsHit,omitempty"`
}

// QualifiedName is namespace/service.
func (d *Dip) QualifiedName() string { return d.Namespace + "/" + d.Service }

// Kind tells a Deployment from a StatefulSet of the same name.
func (d *Dip) Kind() fact.OwnerKind { return d.Workloads[0].Kind }

// ServiceKey identifies the service within its cluster.
func (d *Dip) ServiceKey() string {
	return path.Join(d.QualifiedName(), string(d.Kind()), d.FirstTwin())
}

// FirstTwin tells apart two sets of twins with one app label, and so with one name. It is empty without twins,
// and if one of them has the service's name, so that learning of the other changes nothing.
func (d *Dip) FirstTwin() string {
	if len(d.Workloads) < 2 || slices.ContainsFunc(d.Workloads, func(w Workload) bool { return w.Name == d.Service }) {
		return ""
	}
	return d.Workloads[0].Name
}

// ClusterID is the cluster's full identity.
func (d *Dip) ClusterID() fact.Cluster {
	return fact.Cluster{Project: d.Project, Location: d.Location, Name: d.Cluster}
}

// Open reports whether the dip still lasts.
func (d *Dip) Open() bool { return d.To.IsZero() }

// Rescheduled reports whether the dip is over because enough Pods were bound. Whether the service recovered is not known.
func (d *Dip) Rescheduled() bool { return d.BoundOnly && !d.Open() && d.End != Removed }

// Seconds is the dip's length, rounded up as SecondsAtZero is. It is 0 while the dip lasts.
func (d *Dip) Seconds() int { return int(math.Ceil(max(d.To.Sub(d.From), 0).Seconds())) }

// Span ends at Forever while the dip lasts.
func (d *Dip) Span() projection.Interval {
	if d.Open() {
		return projection.Interval{From: d.From, To: projection.Forever}
	}
	return projection.Interval{From: d.From, To: d.To}
}

// SureAt reports whether the counts were a ground for notifying people at t.
func (d *Dip) SureAt(t time.Time) bool {
	return !slices.ContainsFunc(d.Tracking.Unsure, func(in projection.Interval) bool { return in.Contains(beforeForever(t)) })
}

// OverAt reports whether the dip was known to have ended at t.
func (d *Dip) OverAt(t time.Time) bool {
	return !d.Open() && !d.Tracking.EndKnown.After(beforeForever(t))
}

// RelapseAt is the start of the latest relapse that lasted at t, or zero.
func (d *Dip) RelapseAt(t time.Time) time.Time {
	for _, relapse := range slices.Backward(d.Tracking.Relapses) {
		if relapse.Contains(beforeForever(t)) {
			return relapse.From
		}
	}
	return time.Time{}
}

// beforeForever lets Forever stand for now, since whatever lasts ends at Forever.
func beforeForever(t time.Time) time.Time {
	return projection.Earliest(t, projection.Forever.Add(-time.Second))
}

// OutageAt is the outage as it stood at t.
func (d *Dip) OutageAt(t time.Time) (outage Outage) {
	for _, grade := range d.Grades {
		if !grade.At.After(t) {
			outage = grade.Outage
		}
	}
	return outage
}

// Compare orders dips by time.
func Compare(a, b Dip) int {
	return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.QualifiedName(), b.QualifiedName()),
		cmp.Compare(a.Tracking.ID, b.Tracking.ID))
}

// CompareWorst orders dips that last before those that are over, and then worst first.
func CompareWorst(a, b Dip) int {
	return cmp.Or(b.Span().To.Compare(projection.Forever)-a.Span().To.Compare(projection.Forever),
		cmp.Compare(b.Outage.Severity(), a.Outage.Severity()),
		cmp.Compare(a.Fewest*b.Wanted, b.Fewest*a.Wanted),
		cmp.Compare(b.Seconds(), a.Seconds()),
		cmp.Compare(b.Wanted, a.Wanted),
		Compare(a, b))
}

// Listed leaves out the records of hits that opened no dip.
func Listed(dips []Dip) []Dip {
	return slices.DeleteFunc(append([]Dip{}, dips...), func(d Dip) bool { return d.Tracking.Unlisted })
}

// IncidentsOf returns the IDs of the incidents that have one of the dips in which an episode had a part.
func IncidentsOf(dips []Dip, episode string) (ids []string) {
	for _, d := range dips {
		if id := d.Tracking.Incident; id != "" && slices.Contains(d.Episodes, episode) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Outages leaves out the dips that kept to their rule.
func Outages(dips []Dip) []Dip {
	return slices.DeleteFunc(append([]Dip{}, dips...), func(d Dip) bool { return d.Outage == "" })
}
