// Package projection reduces facts to records of Pods, Nodes and feeds. A record
// keeps its facts in event order and derives everything else from them, so the
// order and number of deliveries cannot matter.
package projection

import (
	"reflect"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Forever is the end time of what has not ended. It sorts after every real time,
// so one range query finds both live and recently ended records.
var Forever = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// Outcome is what adding a fact did to a record.
type Outcome int

// The outcomes of adding a fact.
const (
	Added     Outcome = iota
	Duplicate         // the record already had it
	Conflict          // the record has other content under the same ID, and keeps that
)

// longestSearch is how many of the nearest events insert looks through for the same ID. Only a
// long history has more, and the IDs of its events are made from their times.
const longestSearch = 300

// insert adds e to events, which are sorted.
func insert(events *[]fact.Event, e fact.Event) Outcome {
	i, _ := slices.BinarySearchFunc(*events, e, fact.Compare)
	candidates := *events
	if len(candidates) > longestSearch {
		candidates = candidates[max(i-longestSearch/2, 0):min(i+longestSearch/2, len(candidates))]
	}
	for _, held := range candidates {
		if held.ID != e.ID {
			continue
		}
		if reflect.DeepEqual(held, e) || isFormat1Of(held, e) {
			return Duplicate
		}
		return Conflict
	}
	*events = slices.Insert(*events, i, e)
	return Added
}

// isFormat1Of reports whether held is e as record format 1 had it, so that an entry
// which is delivered again after an upgrade is no conflict.
func isFormat1Of(held, e fact.Event) bool {
	if e.Pod == nil || held.Pod == nil || held.Kind != e.Kind || !held.At.Equal(e.At) {
		return false
	}
	pod := *e.Pod
	pod.Created, pod.Held, pod.Causes = time.Time{}, "", fact.SchedulingCauses{}
	pod.Unwanted, pod.Retired = false, false
	pod.Owner = fact.Owner{Kind: pod.Owner.Kind, Name: pod.Owner.Name, App: pod.Owner.App, Mirror: pod.Owner.Mirror}
	if pod.Owner.Kind == fact.Rollout {
		pod.Owner = fact.Owner{Kind: fact.ReplicaSet, Name: pod.Owner.Name + "-" + e.Pod.Owner.Template}
	}
	return reflect.DeepEqual(*held.Pod, pod)
}

// Earliest returns the earlier of two times.
func Earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Sooner returns the earlier of two deadlines, where zero stands for none.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return Latest(a, b)
	}
	return Earliest(a, b)
}
