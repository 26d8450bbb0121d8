// Package alarm decides what is posted and who is notified. Each decision comes
// with a named reason, and knows nothing of wording or of Slack.
package alarm

import (
	"slices"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// maxGroups is how many groups one message notifies.
const maxGroups = 10

// State says whether somebody should be woken.
type State string

// The states of an alarm.
const (
	None      State = ""
	Raised    State = "raised"    // a severely hit service is not back
	Recovered State = "recovered" // there was one, and all are back
)

// Reason says why a decision went the way that it did.
type Reason string

// The reasons for an alarm's state.
const (
	ServiceNotBack   Reason = "service-not-back"
	ServicesBack     Reason = "services-back"
	CountsMayBeShort Reason = "counts-may-be-short"
	NoServiceHurt    Reason = "no-service-hurt"
)

// The reasons for posting an episode, or for withholding it.
const (
	Severe        Reason = "severe"
	ImpactUnknown Reason = "impact-unknown"
	Harmless      Reason = "harmless"
	RoutineDrain  Reason = "routine-drain"
)

// Policy holds the settings that the decisions depend on.
type Policy struct {
	Mentions                        []Mention
	PostHarmless, PostRoutineDrains bool
}

// Mention names the group that answers for the services of some namespaces.
type Mention struct {
	Namespaces []string
	Group      string
}

// Decision is an episode's alarm.
type Decision struct {
	State  State
	Reason Reason
	// Services are those that the alarm is about, worst first.
	Services []workload.Row
	// Groups are to be notified.
	Groups []string
}

// Decide says whether an episode should wake somebody, and whom.
func (p Policy) Decide(e episode.Episode) Decision {
	var severe, notBack []workload.Row
	for _, row := range e.Workloads {
		if !row.Severe() || !row.Complete {
			continue
		}
		severe = append(severe, row)
		if row.Outstanding() {
			notBack = append(notBack, row)
		}
	}
	switch {
	case len(notBack) > 0:
		return Decision{State: Raised, Reason: ServiceNotBack, Services: notBack, Groups: p.groupsOf(severe)}
	case len(severe) > 0:
		return Decision{State: Recovered, Reason: ServicesBack, Services: severe, Groups: p.groupsOf(severe)}
	case e.Severe():
		return Decision{State: None, Reason: CountsMayBeShort}
	}
	return Decision{State: None, Reason: NoServiceHurt}
}

// groupsOf takes the first mention that matches each service's namespace.
func (p Policy) groupsOf(services []workload.Row) []string {
	var groups []string
	for _, service := range services {
		i := slices.IndexFunc(p.Mentions, func(m Mention) bool { return episode.MatchNamespace(m.Namespaces, service.Namespace) >= 0 })
		if i >= 0 && len(groups) < maxGroups && !slices.Contains(groups, p.Mentions[i].Group) {
			groups = append(groups, p.Mentions[i].Group)
		}
	}
	return groups
}

// ShouldPost says whether an episode gets a message at all.
func (p Policy) ShouldPost(e episode.Episode) (bool, Reason) {
	switch {
	case e.Severe():
		return true, Severe
	case e.Voluntary():
		return p.PostRoutineDrains, RoutineDrain
	case e.Impact() == episode.Unknown:
		return true, ImpactUnknown
	}
	return p.PostHarmless, Harmless
}
