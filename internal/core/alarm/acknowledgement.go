package alarm

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
)

// maxAcknowledgements keeps an incident's list under Firestore's size limit. The oldest go first.
const maxAcknowledgements = 1000

// Acknowledgement says that somebody is working on one outage.
type Acknowledgement struct {
	Subject
	// These three are the outage as it stood then.
	From        time.Time  `json:"from"`
	Outage      dip.Outage `json:"outage"`
	LastRelapse time.Time  `json:"lastRelapse,omitzero"`

	By string    `json:"by"`
	At time.Time `json:"at"`
}

// Acknowledgements is a list of them, oldest first.
type Acknowledgements []Acknowledgement

// Of returns the acknowledgement of one of the outages. One lapses when its outage gets worse, or is set back by a further hit.
func (list Acknowledgements) Of(s Status, all []Status) (Acknowledgement, bool) {
	for _, a := range list {
		lapsed := s.Outage.Severity() > a.Outage.Severity() || s.LastRelapse.Sub(a.LastRelapse) > dip.Respite
		if !lapsed && a.isAbout(s, all) {
			return a, true
		}
	}
	return Acknowledgement{}, false
}

// everOf reports whether an outage has had an acknowledgement, even one that has lapsed.
func (list Acknowledgements) everOf(s Status, all []Status) bool {
	return slices.ContainsFunc(list, func(a Acknowledgement) bool { return a.isAbout(s, all) })
}

func (a Acknowledgement) isAbout(s Status, all []Status) bool {
	return a.Subject == s.Subject && s.Continues(a.From, a.At, all)
}

// Acknowledge returns an acknowledgement for each outage that lasts: a new one, or the one that it has.
func (list Acknowledgements) Acknowledge(outages []Status, by string, now time.Time) (added, earlier Acknowledgements) {
	added, earlier = Acknowledgements{}, Acknowledgements{}
	for _, s := range outages {
		switch a, has := list.Of(s, outages); {
		case !s.Open():
		case has:
			earlier = append(earlier, a)
		default:
			added = append(added, Acknowledgement{Subject: s.Subject, From: s.From, Outage: s.Outage, LastRelapse: s.LastRelapse, By: by, At: now})
		}
	}
	return added, earlier
}

// With returns the list with more acknowledgements.
func (list Acknowledgements) With(added Acknowledgements) Acknowledgements {
	all := slices.Concat(list, added)
	slices.Reverse(all)
	all = bulk.First(all, maxAcknowledgements, bulk.Record)
	slices.Reverse(all)
	return all
}
