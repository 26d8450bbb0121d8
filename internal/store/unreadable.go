package store

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store/document"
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
	// fields are its indexed values, which say what it belongs to.
	fields document.Fields
}

func unreadableOf(doc document.Document, flaw Flaw) Unreadable {
	return Unreadable{Ref: doc.Ref(), Flaw: flaw, fields: doc.Fields}
}

// Episode is the ID of the episode that the record is part of, if any.
func (u Unreadable) Episode() string {
	id := u.Key
	if u.Collection == document.Losses {
		id = u.fields[document.Scope]
	}
	if _, err := projection.ParseEpisodeID(id); err != nil {
		return ""
	}
	return id
}

// FamilyIn is the family of a dip's record, if that belongs to the cluster.
func (u Unreadable) FamilyIn(cluster fact.Cluster) dip.Family {
	family, inCluster := strings.CutPrefix(u.fields[document.Workload], scope(cluster))
	if !inCluster || u.Collection != document.Dips {
		return ""
	}
	return dip.Family(family)
}

// OnUnreadable has report called each time that a damaged record is met. It must be called before the store is used.
func (s *Store) OnUnreadable(report func(Unreadable)) { s.unreadable = report }

// LogUnreadable returns a report for OnUnreadable that keeps a flood out of the log.
func LogUnreadable(log *slog.Logger) func(Unreadable) {
	limit := rate.NewLimiter(rate.Every(time.Minute), 10)
	return func(u Unreadable) {
		if limit.Allow() {
			log.Warn("a record cannot be read, so answers may be short; run nodefall doctor", "collection", u.Collection, "key", u.Key, "cause", u.Flaw)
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
	case *storedLoss:
		return isRemoved || r.Episode != ""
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
	}
	return true
}

func isNoPodEvent(e fact.Event) bool { return !e.Kind.AboutPod() || e.Pod == nil }

func isNoNodeEvent(e fact.Event) bool {
	return !e.Kind.AboutNode() || e.Kind == fact.NodeLost && e.Loss == nil
}
