// Package logfile turns exported logs, as they are really saved, into one JSON
// object for each log entry. It knows framing and wrappers, not what entries
// mean: an object whose brackets match is handed on, and may still be invalid.
package logfile

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// The causes of a Problem, besides ErrTooLarge, ErrTooDeep and the system's own errors.
var (
	ErrCSV      = errors.New("a CSV export, which does not keep entries whole")
	ErrNotLog   = errors.New("not a JSON or YAML log export")
	ErrBroken   = errors.New("broken entry")
	ErrCutOff   = errors.New("the file is cut off")
	ErrEnvelope = errors.New("the message holds no JSON log entry")
)

// Position is where an entry starts. File is "stdin" for standard input, and
// Line is 0 for a problem with a whole file.
type Position struct {
	File string
	Line int
}

// String gives "file:line", with the name quoted if a terminal could misread it.
func (p Position) String() string {
	name := p.File
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		name = strconv.Quote(name)
	}
	if p.Line == 0 {
		return name
	}
	return name + ":" + strconv.Itoa(p.Line)
}

// Entry is one Cloud Logging entry or one audit.k8s.io event. It has passed
// CheckLimits. JSON is valid only during the call that delivers it.
type Entry struct {
	Position
	JSON []byte
}

// Problem is an entry or file that could not be read. Err never quotes content.
type Problem struct {
	Position
	Err error
}

// Reader streams log exports to its callbacks.
type Reader struct {
	Stdin io.Reader
	// Entry is called from up to GOMAXPROCS goroutines at once, in any order.
	Entry func(Entry)
	// Problem may be called concurrently too. Reading goes on after it.
	Problem func(Problem)
	// Progress, if set, gets bytes as on disk; total is -1 when unknown.
	Progress func(done, total int64)
}

// Read reads files, folders (recursively, sorted, without hidden files) and "-".
// The error is for one of paths that cannot be opened, or ctx's. No callback
// runs after Read returns.
func (r Reader) Read(ctx context.Context, paths []string) error {
	sources, err := r.list(paths)
	if err != nil {
		return err
	}
	batches := make(chan *batch, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for range cap(batches) {
		workers.Go(func() {
			for b := range batches {
				r.deliver(ctx, b)
				b.release()
			}
		})
	}
	err = r.splitAll(ctx, sources, batches)
	close(batches)
	workers.Wait()
	if err != nil {
		return err
	}
	return ctx.Err()
}

func (r Reader) deliver(ctx context.Context, b *batch) {
	for _, p := range b.pieces {
		if ctx.Err() != nil {
			return
		}
		r.deliverPiece(p)
	}
}

func (r Reader) deliverPiece(p piece) {
	switch p.form {
	case plainEntry:
		r.Entry(Entry{p.Position, p.text})
	case envelope:
		entry, err := openEnvelope(p.text)
		if err != nil {
			r.Problem(Problem{p.Position, err})
			return
		}
		r.Entry(Entry{p.Position, entry})
	case yamlDocument:
		r.deliverYAML(p)
	}
}
