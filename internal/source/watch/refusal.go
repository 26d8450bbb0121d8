package watch

import (
	"bytes"
	"cmp"
	"time"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/apicall"
)

// oldestRefusal tells a refusal that has just happened, by a clock that may differ
// from ours, from one that a new list of the Events brings again.
const oldestRefusal = 2 * time.Minute

// refusal is a controller's report that it was not allowed to create a Pod.
type refusal struct {
	controller controller
	// at is zero if the Event does not say.
	at time.Time
}

// decodeRefusal reads an Event's JSON, and returns nil for one that tells of no refusal.
func decodeRefusal(data []byte) *refusal {
	const reason = "FailedCreate"
	if !bytes.Contains(data, []byte(reason)) {
		return nil
	}
	var event struct {
		Involved struct {
			Kind      fact.OwnerKind `json:"kind"`
			Namespace string         `json:"namespace"`
			Name      string         `json:"name"`
		} `json:"involvedObject"`
		Reason  string            `json:"reason"`
		Message string            `json:"message"`
		First   apicall.Timestamp `json:"eventTime"`
		Last    apicall.Timestamp `json:"lastTimestamp"`
		Series  struct {
			Last apicall.Timestamp `json:"lastObservedTime"`
		} `json:"series"`
	}
	if json.Unmarshal(data, &event) != nil || event.Reason != reason || !apicall.TellsOfRefusal(event.Message) {
		return nil
	}
	about := event.Involved
	return &refusal{
		controller: controller{kind: about.Kind, namespace: about.Namespace, name: about.Name}.clone(),
		at:         cmp.Or(event.Series.Last, event.Last, event.First).Time(),
	}
}

func (m *Mirror) applyRefusal(r *refusal) {
	if !r.at.IsZero() && m.now.Sub(r.at) > oldestRefusal {
		return
	}
	owner, known := m.owners.use(r.controller, m.now)
	if !known {
		return // It has lost no Pod, so the refusal holds up no replacement.
	}
	m.emit(fact.Refusal(fact.Fact{Namespace: r.controller.namespace, Event: fact.Event{At: m.now}}, owner))
}
