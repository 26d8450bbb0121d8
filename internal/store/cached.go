package store

import (
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/store/readcache"
)

// CacheReads has the store keep copies of the Pods and Nodes that it reads, if reads are billed.
// A read may then write, so this is for services. It must be called before the store is used.
func (s *Store) CacheReads() {
	if s.options.BilledByRead {
		s.cache = readcache.New(s.options.Now)
	}
}

// Uncached is the store without its cache, for a long read that would push out the records that are in use.
func (s *Store) Uncached() *Store {
	direct := *s
	direct.cache = nil
	return &direct
}

// cached is the store, reading one cluster's records through the cache.
func (s *Store) cached(cluster fact.Cluster) *Store {
	if s.cache == nil {
		return s
	}
	reading := *s
	reading.db = readcache.Reader{Database: s.db, Cache: s.cache, Cluster: cluster.String()}
	return &reading
}

// writer is the database for a transaction. Any process may have a cache, whether or not this one does.
func (s *Store) writer() document.Database {
	if s.options.BilledByRead {
		return readcache.Writer{Database: s.db, Now: s.options.Now}
	}
	return s.db
}
