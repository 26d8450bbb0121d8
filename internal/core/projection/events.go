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
		if reflect.DeepEqual(held, e) {
			return Duplicate
		}
		return Conflict
	}
	i, _ := slices.BinarySearchFunc(*events, e, fact.Compare)
	*events = slices.Insert(*events, i, e)
	return Added
}

// insertBounded is insert with a limit on the events that mayDrop accepts. Past it, the oldest of them goes.
func insertBounded(events *[]fact.Event, e fact.Event, limit int, mayDrop func(fact.Event) bool) Outcome {
	outcome := insert(events, e)
	if outcome != Added || len(*events) <= limit {
		return outcome
	}
	count := 0
	for _, held := range *events {
		if mayDrop(held) {
			count++
		}
	}
	if count <= limit {
		return Added
	}
	oldest := slices.IndexFunc(*events, mayDrop)
	if (*events)[oldest].ID == e.ID {
		outcome = Duplicate
	}
	*events = slices.Delete(*events, oldest, oldest+1)
	return outcome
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
