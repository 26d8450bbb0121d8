package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// Inspection is what a read of every record found. The lists are in order.
type Inspection struct {
	Records        int
	Damaged, Newer []Unreadable
	// UnlistedPods holds, as namespace/name, the live Pods whose damaged records were replaced, and that no list has shown since.
	UnlistedPods map[fact.Cluster][]string
}

// inspector is a table of any type.
type inspector interface {
	inspect(doc document.Document) Flaw
	repair(ctx context.Context, key string) error
}

func (s *Store) inspectors() map[document.Collection]inspector {
	inspectors := map[document.Collection]inspector{
		document.Pods: s.pods(document.Pods), document.UIDlessEvents: s.pods(document.UIDlessEvents),
		document.Nodes: s.nodes(), document.Feeds: s.feeds(), document.Routes: s.routes(), document.WaitingVMs: s.waitingVMs(),
		document.Episodes: s.episodes(), document.Losses: s.losses(), document.Revisions: s.revisions(),
		document.Dips: s.dips(), document.Incidents: s.incidents(), document.Readings: s.readings(), document.OwedWakes: s.owedWakes(),
		document.FollowedClusters: s.followedClusters(), document.FollowedFamilies: s.followedFamilies(),
		document.Outbox: s.outbox(), document.Pace: s.pace(), document.Pages: s.pages(),
		document.Acknowledgements: s.acknowledgements(), document.Mutes: s.mutes(), document.Checkpoints: s.checkpoints(),
		document.Timelines: s.timelines(), document.TimelinePages: s.timelinePages(), document.DailyTotals: s.dailyTotals(),
	}
	for _, collection := range document.Collections {
		if inspectors[collection] == nil {
			inspectors[collection] = table[struct{}]{store: s, collection: collection} // Any JSON object will do.
		}
	}
	return inspectors
}

// Inspect reads every record, the leads first. If it fails, it returns what it had found by then.
func (s *Store) Inspect(ctx context.Context) (Inspection, error) {
	found := Inspection{UnlistedPods: map[fact.Cluster][]string{}}
	inspectors := s.inspectors()
	led := map[document.Ref]bool{}
	inspect := func(doc document.Document) {
		if inspectors[doc.Collection] == nil || s.hasExpired(doc) || led[doc.Ref()] {
			return
		}
		found.Records++
		var flaw Flaw
		if doc.Collection == document.Pods {
			flaw = s.inspectPod(doc, found.UnlistedPods)
		} else {
			flaw = inspectors[doc.Collection].inspect(doc)
		}
		if flaw == NewerFormat {
			found.Newer = append(found.Newer, unreadableOf(doc, flaw))
		} else if flaw != "" {
			found.Damaged = append(found.Damaged, unreadableOf(doc, flaw))
		}
	}
	err := s.visitLeads(ctx, func(doc document.Document) {
		inspect(doc)
		led[doc.Ref()] = true
	})
	if err == nil {
		err = s.db.Scan(ctx, func(doc document.Document) error {
			inspect(doc)
			return ctx.Err()
		})
	}
	slices.SortFunc(found.Damaged, compareUnreadable)
	slices.SortFunc(found.Newer, compareUnreadable)
	for _, names := range found.UnlistedPods {
		slices.Sort(names)
	}
	return found, err
}

func compareUnreadable(a, b Unreadable) int {
	return cmp.Or(cmp.Compare(a.Collection, b.Collection), cmp.Compare(a.Key, b.Key))
}

func (t table[R]) inspect(doc document.Document) Flaw { return t.read(doc, new(R)) }

func (s *Store) inspectPod(doc document.Document, unlisted map[fact.Cluster][]string) Flaw {
	var pod projection.Pod
	flaw := s.pods(document.Pods).read(doc, &pod)
	if flaw == "" && pod.UnknownUntil(pod.Life()).Equal(projection.Forever) {
		unlisted[pod.Cluster] = append(unlisted[pod.Cluster], pod.QualifiedName())
	}
	return flaw
}

// Repair stores the stand-in of each record that is still damaged, or removes one that has none.
func (s *Store) Repair(ctx context.Context, damaged []Unreadable) error {
	inspectors := s.inspectors()
	for _, u := range damaged {
		if err := inspectors[u.Collection].repair(ctx, u.Key); err != nil {
			return fmt.Errorf("repair %q in %s: %w", u.Key, u.Collection, err)
		}
	}
	return nil
}

func (t table[R]) repair(ctx context.Context, key string) error {
	ref := document.Ref{Collection: t.collection, Key: key}
	return t.store.transact(ctx, edit{refs: []document.Ref{ref}, change: func(found map[document.Ref]document.Document) ([]document.Document, error) {
		doc, exists := found[ref]
		if !exists {
			return nil, nil
		}
		var record R
		hasStandIn, damaged, err := t.decodeOrStandIn(doc, &record)
		if err != nil || !damaged {
			return nil, err
		}
		if !hasStandIn || !isWhole(doc, &record) {
			doc.Fields, doc.Expires = document.Fields{}, t.store.now().Add(-time.Second)
		}
		doc.Format = t.store.formats.current(t.collection)
		doc.Body, err = json.Marshal(&record)
		return []document.Document{doc}, err
	}})
}
