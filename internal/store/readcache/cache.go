package readcache

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	maxCacheBytes = 32 << 20
	// bytesPerEntry is about what an entry or a document takes beside the document's body.
	bytesPerEntry = 400
	// maxAge bounds how long a change that was made by hand, and so is in no log, can go unseen.
	maxAge = 6 * time.Hour
)

// Cache holds one process's copies of documents.
type Cache struct {
	now func() time.Time

	mu      sync.Mutex
	entries *simplelru.LRU[question, entry]
	bytes   int
	// stamps holds, by cluster, the latest that its feed has shown.
	stamps map[string]time.Time
	// damagedAt holds when each damaged document was last met.
	damagedAt map[document.Ref]time.Time
	prunedAt  time.Time
}

// question asks for the documents that have a value in an index. With no Field, the value is a document's key.
type question struct {
	collection document.Collection
	field      string
	value      string
}

// entry is a question's answer. Its documents are never changed in place, so readers need no lock.
type entry struct {
	docs []document.Document
	// since is the earliest Until that was asked for.
	since time.Time
	// at is how far the log had got before the documents were read.
	at     position
	readAt time.Time
}

func (e entry) size() int {
	size := bytesPerEntry
	for _, doc := range e.docs {
		size += len(doc.Body) + bytesPerEntry
	}
	return size
}

// New returns an empty cache.
func New(now func() time.Time) *Cache {
	entries, _ := simplelru.NewLRU[question, entry](math.MaxInt, nil) // Only a size below 1 is an error.
	return &Cache{now: now, entries: entries, stamps: map[string]time.Time{}, damagedAt: map[document.Ref]time.Time{}}
}

func (c *Cache) get(q question) (entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(q)
	return e, ok && !c.hasExpired(e) && !c.holdsDamage(e)
}

func (c *Cache) hasExpired(e entry) bool { return c.now().Sub(e.readAt) >= maxAge }

func (c *Cache) put(q question, e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries.Peek(q); ok {
		c.bytes -= old.size()
	}
	c.entries.Add(q, e)
	c.bytes += e.size()
	c.trim()
}

// trim drops the expired entries too, or a small cluster would slowly fill the cache with its lost Nodes.
func (c *Cache) trim() {
	for {
		_, oldest, ok := c.entries.GetOldest()
		if !ok || c.bytes <= maxCacheBytes && !c.hasExpired(oldest) {
			return
		}
		c.entries.RemoveOldest()
		c.bytes -= oldest.size()
	}
}

// Forget has a damaged document read again. It may be mended by hand, which no log would show.
func (c *Cache) Forget(ref document.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pruneDamage()
	c.damagedAt[ref] = c.now()
}

// pruneDamage drops the marks that only expired entries are older than.
func (c *Cache) pruneDamage() {
	now := c.now()
	if now.Sub(c.prunedAt) < maxAge {
		return
	}
	c.prunedAt = now
	maps.DeleteFunc(c.damagedAt, func(_ document.Ref, at time.Time) bool { return now.Sub(at) >= maxAge })
}

func (c *Cache) holdsDamage(e entry) bool {
	return slices.ContainsFunc(e.docs, func(doc document.Document) bool {
		at, damaged := c.damagedAt[doc.Ref()]
		return damaged && !e.readAt.After(at)
	})
}
