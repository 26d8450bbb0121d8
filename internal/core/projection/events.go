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

// insert adds e to events, which are sorted.
func insert(events *[]fact.Event, e fact.Event) Outcome {
	for _, held := range *events {
		if held.ID != e.ID {
			continue
		}
		if reflect.DeepEqual(held, e) || isFormat1Of(held, e) {
			return Duplicate
		}
		return Conflict
	}
	i, _ := slices.BinarySearchFunc(*events, e, fact.Compare)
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

// dropMiddle removes one of the events that match, if there are more than limit of them.
// The first and the last halves stay, and are the same whatever order the events came in.
func dropMiddle(events *[]fact.Event, limit int, matches func(fact.Event) bool) (dropped fact.Event, ok bool) {
	if len(*events) <= limit {
		return dropped, false
	}
	count, middle := 0, 0
	for i, e := range *events {
		if !matches(e) {
			continue
		}
		if count == limit/2 {
			middle = i
		}
		count++
	}
	if count <= limit {
		return dropped, false
	}
	dropped = (*events)[middle]
	*events = slices.Delete(*events, middle, middle+1)
	return dropped, true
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
