package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// These change when a record expires, and nothing else. Its next change gives it its usual expiry again.

// ExpirePods starts the retention of Pods that have gone unseen. It passes over one that has changed since it was read.
func (s *Store) ExpirePods(ctx context.Context, pods []projection.Pod) error {
	byKey := map[string]projection.Pod{}
	for _, pod := range pods {
		byKey[pod.Key()] = pod
	}
	return s.pods(document.Pods).setExpiry(ctx, slices.Sorted(maps.Keys(byKey)), func(key string, pod *projection.Pod, expires time.Time) time.Time {
		read := byKey[key].Events
		if pod.Events[len(pod.Events)-1].At.After(read[len(read)-1].At) {
			return expires
		}
		return projection.Sooner(expires, s.expiry(s.now(), s.options.PodRetention))
	})
}

// ExpireNodes starts the retention of Node names, by projection.NodeKey, unless a generation has since shown up.
func (s *Store) ExpireNodes(ctx context.Context, keys []string) error {
	return s.nodes().setExpiry(ctx, keys, func(_ string, node *projection.Node, expires time.Time) time.Time {
		if len(node.Generations()) > 0 {
			return expires
		}
		return projection.Sooner(expires, s.expiry(s.now(), s.options.NodeRetention))
	})
}

// RenewNodes starts anew the retention of those Node names whose retention runs.
func (s *Store) RenewNodes(ctx context.Context, keys []string) error {
	return s.nodes().setExpiry(ctx, keys, func(_ string, _ *projection.Node, expires time.Time) time.Time {
		if expires.IsZero() {
			return expires
		}
		return s.expiry(s.now(), s.options.NodeRetention)
	})
}

// setExpiry gives each record that exists the expiry that choose returns, given the one that it has.
func (t table[R]) setExpiry(ctx context.Context, keys []string, choose func(key string, record *R, expires time.Time) time.Time) error {
	for chunk := range slices.Chunk(keys, keysPerCall) {
		refs := make([]document.Ref, len(chunk))
		for i, key := range chunk {
			refs[i] = document.Ref{Collection: t.collection, Key: key}
		}
		change := func(found map[document.Ref]document.Document) (changed []document.Document, _ error) {
			for _, ref := range refs {
				if doc, differs := t.withExpiry(ref, found[ref], choose); differs {
					changed = append(changed, doc)
				}
			}
			return changed, nil
		}
		if err := t.store.transact(ctx, edit{refs: refs, change: change}); err != nil {
			return fmt.Errorf("set the expiry of %s: %w", t.collection, err)
		}
	}
	return nil
}

// withExpiry leaves alone a record that is missing or cannot be read.
func (t table[R]) withExpiry(ref document.Ref, old document.Document, choose func(string, *R, time.Time) time.Time) (document.Document, bool) {
	var record R
	if old.Body == nil {
		return old, false
	}
	if live, err := t.decode(old, &record); !live || err != nil {
		return old, false
	}
	doc := t.describe(&record)
	doc.Collection, doc.Key, doc.Format, doc.Body = ref.Collection, ref.Key, old.Format, old.Body
	doc.Expires = choose(ref.Key, &record, old.Expires)
	return doc, !doc.Expires.Equal(old.Expires)
}
