//go:build slow

package tests

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// link forwards a loopback port to a server, and can be cut to make that server look down.
type link struct {
	address string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newLink(tb testing.TB, server string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	l := &link{address: listener.Addr().String()}
	tb.Cleanup(func() { listener.Close(); l.setDown(true) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.forward(near, server)
		}
	}()
	return l
}

func (l *link) forward(near net.Conn, server string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", server)
	if err != nil {
		near.Close()
		return
	}
	l.conns = append(l.conns, near, far)
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go pump(near, far)
	go pump(far, near)
}

func (l *link) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down = down; down {
		for _, conn := range l.conns {
			conn.Close()
		}
		l.conns = nil
	}
}
