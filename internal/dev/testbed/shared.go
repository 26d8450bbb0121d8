package testbed

import (
	"context"
	"sync"
	"testing"
)

// Server is a running part.
type Server interface{ Stop() error }

// own starts a server that lasts as long as the test.
func own[S Server](tb testing.TB, start func(context.Context) (S, error)) S {
	tb.Helper()
	server, err := start(tb.Context())
	Require(tb, err)
	tb.Cleanup(func() {
		if err := server.Stop(); err != nil {
			tb.Error(err)
		}
	})
	return server
}

// Shared is one server for all the tests of a package, started by the first
// test that asks for it:
//
//	var firestore = testbed.Share(testbed.StartFirestoreEmulator)
//
//	func TestMain(m *testing.M) {
//		defer firestore.Stop()
//		m.Run()
//	}
type Shared[S Server] struct {
	start  func(context.Context) (S, error)
	once   sync.Once
	server S
	err    error
	up     bool
}

// Share prepares a shared server without starting it.
func Share[S Server](start func(context.Context) (S, error)) *Shared[S] {
	return &Shared[S]{start: start}
}

// Get returns the server, or ends the test as [Require] does.
func (s *Shared[S]) Get(tb testing.TB) S {
	tb.Helper()
	s.once.Do(func() {
		s.server, s.err = s.start(tb.Context())
		s.up = s.err == nil
	})
	Require(tb, s.err)
	return s.server
}

// Stop stops the server if any test started it. Call it after the last test.
func (s *Shared[S]) Stop() {
	if s.up {
		_ = s.server.Stop() // no test is left to fail
	}
}
