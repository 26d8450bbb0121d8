package store

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	// writeVouchesFor is how long one write shows that the next would work. An idle process pays for one that often.
	writeVouchesFor = time.Minute
	testWriteLimit  = 10 * time.Second
)

var testWriteMark = document.Ref{Collection: document.Copies, Key: "test-write"}

// writeHealth is what a process knows of its own writes.
type writeHealth struct {
	// workedAt is nil until a write has worked, and again after one has failed.
	workedAt atomic.Pointer[time.Time]
	tests    singleflight.Group
}

// noteWrite takes the outcome of a transaction, other than one that its own change refused.
func (s *Store) noteWrite(wrote bool, err error) {
	switch {
	case err != nil:
		s.writes.workedAt.Store(nil)
	case wrote:
		s.writes.workedAt.Store(new(s.now()))
	}
}

// TestWrite says why the store cannot be written. It writes a mark only if no write has worked lately,
// since nothing else finds a full disk, a spent quota or a role that may only read.
func (s *Store) TestWrite(ctx context.Context) error {
	if err := s.CheckWritable(ctx); err != nil {
		return err
	}
	if at := s.writes.workedAt.Load(); at != nil && s.now().Sub(*at).Abs() < writeVouchesFor {
		return nil
	}
	// SQLite's wait for a lock ignores the context, and callers must neither hang nor pile up.
	test := s.writes.tests.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), testWriteLimit)
		defer cancel()
		doc := mark(testWriteMark)
		doc.Body = fmt.Appendf(nil, `{"at":%d}`, s.now().UnixNano()) // A write that changes nothing may not reach the disk.
		err := put(ctx, s.db, doc)
		s.noteWrite(true, err)
		return nil, err
	})
	select {
	case result := <-test:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
