package store

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	reportEvery = 10 * time.Minute
	maxReports  = 20
)

// Flaw says what is wrong with a record. It never quotes the body.
type Flaw string

// The flaws.
const (
	NoFormat    Flaw = "it has no format"
	DamagedBody Flaw = "its body is damaged"
	MissingPart Flaw = "its body lacks a part"
	// NewerFormat is no damage. Whatever needs such a record fails until a release that knows the format does the work.
	NewerFormat Flaw = "a newer nodefall wrote it"
)

// Unreadable is a record that cannot be read.
type Unreadable struct {
	document.Ref
	Flaw Flaw
	// indexed is its document without the body, which says what it belongs to.
	indexed document.Document
}

func unreadableOf(doc document.Document, flaw Flaw) Unreadable {
	doc.Body = nil
	return Unreadable{Ref: doc.Ref(), Flaw: flaw, indexed: doc}
}

// Episode is the ID of the episode whose own record, or whose loss, this is. It is empty for any other.
func (u Unreadable) Episode() string {
	id := u.Key
	if u.Collection == document.Losses {
		id = u.indexed.Fields[document.Scope]
	} else if u.Collection != document.Episodes {
		return ""
	}
	if _, err := projection.ParseEpisodeID(id); err != nil {
		return ""
	}
	return id
}

// DipIn returns what is known of a dip, if this is the record of one in the cluster.
func (u Unreadable) DipIn(cluster fact.Cluster) (dip.Tracking, bool) {
	return trackingOf(u.indexed), u.Collection == document.Dips && u.indexed.Fields[document.Scope] == scope(cluster)
}

// OnUnreadable has report called each time that a damaged record is met. It must be called before the store is used.
func (s *Store) OnUnreadable(report func(Unreadable)) { s.unreadable = report }

// Log warns of the record.
func (u Unreadable) Log(log *slog.Logger) {
	log.Warn("a record cannot be read, so answers may be short; run nodefall doctor", "collection", u.Collection, "key", u.Key, "cause", u.Flaw)
}

// Sparingly passes on each record once in reportEvery, and at most maxReports records in that time.
func Sparingly(now func() time.Time, report func(Unreadable)) func(Unreadable) {
	var mu sync.Mutex
	var since time.Time
	reported := map[document.Ref]bool{}
	return func(u Unreadable) {
		mu.Lock()
		defer mu.Unlock()
		if now().Sub(since) >= reportEvery {
			since = now()
			clear(reported)
		}
		if !reported[u.Ref] && len(reported) < maxReports {
			reported[u.Ref] = true
			report(u)
		}
	}
}

func flawOf(err error) Flaw {
	switch {
	case errors.Is(err, ErrNewerFormat):
		return NewerFormat
	case errors.Is(err, errNoFormat):
		return NoFormat
	}
	return DamagedBody
}

// isWhole reports whether a record that is valid JSON has the parts that every writer gives it, and that readers take for granted.
func isWhole[R any](doc document.Document, record *R) bool {
	isRemoved := doc.Fields == document.Fields{}
	switch r := any(record).(type) {
	case *projection.Pod:
		return r.Cluster != fact.Cluster{} && len(r.Events) > 0 && !slices.ContainsFunc(r.Events, isNoPodEvent)
	case *projection.Node:
		return r.Cluster != fact.Cluster{} && r.Name != "" && !slices.ContainsFunc(r.Events, isNoNodeEvent)
	case *projection.Feed:
		return r.Cluster != fact.Cluster{}
	case *episode.Episode:
		return r.ID != "" && !r.End.IsZero()
	case *episodeStart:
		return r.ID != ""
	case *storedLoss:
		return isRemoved || r.Episode != "" && r.Loss.Loss != fact.Loss{}
	case *storedDip:
		return isRemoved || r.Dip != nil && len(r.Dip.Workloads) > 0 && r.Tracking.Family != "" && (!r.Dip.Open() || len(r.Dip.Counts) > 0)
	case *incident.Incident:
		return r.ID != ""
	case *FollowedFamily:
		return r.Cluster != fact.Cluster{} && r.Family != ""
	case *outbox.Entry:
		return r.ID != ""
	case *page.Log:
		return r.Receiver != "" && len(r.Pages) > 0
	case *WaitingVM:
		return isRemoved || r.Loss.Loss != nil
	case *DailyTotal:
		return r.Cluster != fact.Cluster{} && r.IsWhole()
	}
	return true
}

func isNoPodEvent(e fact.Event) bool { return !e.Kind.AboutPod() || e.Pod == nil }

func isNoNodeEvent(e fact.Event) bool {
	return !e.Kind.AboutNode() || e.Kind == fact.NodeLost && e.Loss == nil
}
