package readcache

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

// A release that keeps no log may share the store, during an upgrade or a rollback. It is found out by
// the cluster's feed: a Writer stamps that, and such a release drops the stamp when it moves the feed on.

const (
	// stampField holds the time from which the cluster's logs can be trusted.
	stampField = document.Name
	// probation is how long a stamp must last before no such release is taken to be running.
	probation = 10 * time.Minute
)

// stampFeeds keeps the stamp of each changed feed, or gives it one.
func (w Writer) stampFeeds(found map[document.Ref]document.Document, changed []document.Document) {
	for i, doc := range changed {
		if doc.Collection != document.Feeds {
			continue
		}
		var trustedFrom time.Time
		if old, exists := found[doc.Ref()]; exists {
			trustedFrom = readStamp(old, w.Now())
		}
		changed[i].Fields[stampField] = trustedFrom.UTC().Format(time.RFC3339)
	}
}

// readStamp starts the probation of a feed that has no stamp.
func readStamp(feed document.Document, now time.Time) time.Time {
	trustedFrom, err := time.Parse(time.RFC3339, feed.Fields[stampField])
	if err != nil {
		return now.Add(probation)
	}
	return trustedFrom
}

// getFeeds notes the stamps. Whoever works on a cluster reads its feed first, so they cost no read of their own.
func (r Reader) getFeeds(ctx context.Context, keys []string) (map[string]document.Document, error) {
	feeds, err := r.Database.Get(ctx, document.Feeds, keys)
	for cluster, feed := range feeds {
		r.Cache.distrustUntil(cluster, readStamp(feed, r.Cache.now()))
	}
	return feeds, err
}

// trustsLogs reports whether all of the cluster's writers keep its logs up.
func (r Reader) trustsLogs(ctx context.Context) (bool, error) {
	if _, known := r.Cache.trustedFrom(r.Cluster); !known {
		if _, err := r.getFeeds(ctx, []string{r.Cluster}); err != nil {
			return false, err
		}
	}
	from, known := r.Cache.trustedFrom(r.Cluster)
	return known && !r.Cache.now().Before(from), nil
}

// cached passes over an entry that was read before the logs could be trusted.
func (r Reader) cached(q question) (entry, bool) {
	e, ok := r.Cache.get(q)
	from, _ := r.Cache.trustedFrom(r.Cluster)
	return e, ok && !e.readAt.Before(from)
}

func (c *Cache) distrustUntil(cluster string, t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if from, known := c.stamps[cluster]; !known || t.After(from) {
		c.stamps[cluster] = t
	}
}

func (c *Cache) trustedFrom(cluster string) (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from, known := c.stamps[cluster]
	return from, known
}
