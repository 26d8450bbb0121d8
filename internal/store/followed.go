package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// These records tell a starter which facts anybody is waiting for. A worker writes one before it
// reads the facts, and a starter reads it after it has written them, so no fact can slip between the two.

// maxWaits bounds those of a cluster whose feed has stalled while its VMs go on being lost.
// An episode past it stays provisional until a fact about it comes.
const maxWaits = 1000

// FollowedCluster says what a cluster's workflows are waiting for.
type FollowedCluster struct {
	// Cluster is empty if nothing has followed it yet.
	Cluster fact.Cluster `json:"cluster"`
	// Active is set while some family is followed without end. Until is the latest end of the others.
	Active bool      `json:"active,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Coverage and FeedBehind are what the stored dips were worked out with.
	Coverage   projection.Coverage `json:"coverage"`
	FeedBehind bool                `json:"feedBehind,omitempty"`
	// Waits holds, by workflow ID, the event time at which the feed must wake that workflow.
	Waits map[string]time.Time `json:"waits,omitempty"`
}

// Follows reports whether a fact at t may change a dip.
func (c FollowedCluster) Follows(t time.Time) bool { return c.Active || !t.After(c.Until) }

// NextWait is the first event time after t that a workflow waits for, or zero.
func (c FollowedCluster) NextWait(t time.Time) (next time.Time) {
	for _, at := range c.Waits {
		if at.After(t) {
			next = projection.Sooner(next, at)
		}
	}
	return next
}

// SetWait sets or, with a zero time, clears a workflow's wait.
func (c *FollowedCluster) SetWait(workflow string, at time.Time) {
	if at.IsZero() {
		delete(c.Waits, workflow)
		return
	}
	if c.Waits == nil {
		c.Waits = map[string]time.Time{}
	}
	c.Waits[workflow] = at
	if len(c.Waits) > maxWaits {
		delete(c.Waits, c.oldestEpisode())
	}
}

// oldestEpisode is the one that waits for the earliest time.
func (c *FollowedCluster) oldestEpisode() (oldest string) {
	earliest := projection.Forever
	for workflow, at := range c.Waits {
		if _, err := projection.ParseEpisodeID(workflow); err == nil && !at.After(earliest) {
			oldest, earliest = workflow, at
		}
	}
	return oldest
}

// FollowedFamily says which facts about a family may change its dips.
type FollowedFamily struct {
	Cluster fact.Cluster `json:"cluster"`
	Family  dip.Family   `json:"family"`
	// Until and Deadline sum up those of its dips.
	Until    time.Time `json:"until"`
	Deadline time.Time `json:"deadline,omitzero"`
}

func (s *Store) followedClusters() table[FollowedCluster] {
	return table[FollowedCluster]{s, document.FollowedClusters, func(*FollowedCluster) document.Document { return document.Document{} }}
}

func (s *Store) followedFamilies() table[FollowedFamily] {
	return table[FollowedFamily]{s, document.FollowedFamilies, func(f *FollowedFamily) document.Document {
		return document.Document{Fields: document.Fields{document.Scope: scope(f.Cluster)}, Until: f.Until, Expires: s.expiry(f.Until, s.options.PodRetention)}
	}}
}

// FollowedCluster returns an empty record for a cluster that nothing has followed.
func (s *Store) FollowedCluster(ctx context.Context, cluster fact.Cluster) (FollowedCluster, error) {
	found, err := s.followedClusters().get(ctx, cluster.String())
	return found[cluster.String()], err
}

// UpdateFollowedCluster changes a cluster's record. The change may run more than once.
func (s *Store) UpdateFollowedCluster(ctx context.Context, guard Guard, cluster fact.Cluster, change func(*FollowedCluster)) error {
	err := s.transact(ctx, s.check(guard), s.followedClusters().edit([]string{cluster.String()}, func(_ string, c *FollowedCluster) bool {
		change(c)
		return true
	}))
	if err != nil {
		return fmt.Errorf("note what %s waits for: %w", cluster, err)
	}
	return nil
}

func familyKey(cluster fact.Cluster, family dip.Family) string {
	return cluster.String() + "/" + string(family)
}

// FollowedFamilies returns the records that exist.
func (s *Store) FollowedFamilies(ctx context.Context, cluster fact.Cluster, families []dip.Family) (map[dip.Family]FollowedFamily, error) {
	keys := make([]string, len(families))
	for i, family := range families {
		keys[i] = familyKey(cluster, family)
	}
	found, err := s.cached(cluster).followedFamilies().get(ctx, keys...)
	byFamily := make(map[dip.Family]FollowedFamily, len(found))
	for _, f := range found {
		byFamily[f.Family] = f
	}
	return byFamily, err
}

// FollowedFamiliesSince returns those that a fact at or after a time may change.
func (s *Store) FollowedFamiliesSince(ctx context.Context, cluster fact.Cluster, since time.Time) ([]FollowedFamily, error) {
	return s.followedFamilies().find(ctx, document.FollowedFamiliesSince, since, scope(cluster))
}

// SaveFollowedFamilies writes the records.
func (s *Store) SaveFollowedFamilies(ctx context.Context, guard Guard, families []FollowedFamily) error {
	for chunk := range slices.Chunk(families, keysPerCall-1) {
		keys, byKey := make([]string, len(chunk)), map[string]FollowedFamily{}
		for i, f := range chunk {
			keys[i] = familyKey(f.Cluster, f.Family)
			byKey[keys[i]] = f
		}
		err := s.transact(ctx, s.check(guard), s.followedFamilies().edit(keys, func(key string, stored *FollowedFamily) bool {
			*stored = byKey[key]
			return true
		}))
		if err != nil {
			return fmt.Errorf("note the services that are followed: %w", err)
		}
	}
	return nil
}
