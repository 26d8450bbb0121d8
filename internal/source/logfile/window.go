package logfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

const (
	chunkBytes = 256 << 10
	// lookaheadBytes is enough text to recognise how an entry or a list opens.
	lookaheadBytes = 4 << 10
)

// form says what a worker must do to a piece to get entries from it.
type form int

const (
	plainEntry form = iota
	// prefixedObject followed a prefix on its line, and may be of any stream.
	prefixedObject
	// quotedObject is the text of an object, saved as a JSON string.
	quotedObject
	// envelope has a wrapper's key.
	envelope
	// insightsRow is a list of fields with their values, and tableRow one of values alone.
	insightsRow
	tableRow
	yamlDocument
)

type piece struct {
	Position
	form form
	text []byte
	list *list
}

// batch is a chunk of a file and the pieces found in it, which point into it.
type batch struct {
	chunk  []byte
	pieces []piece
	// done is closed when this batch and all before it have been delivered. previous is that of the one before, if any.
	done, previous chan struct{}
}

func (b *batch) awaitTurn() {
	if b.previous != nil {
		<-b.previous
	}
}

var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func newBatch(size int) *batch {
	b := spareBatches.Get().(*batch)
	b.chunk = slices.Grow(b.chunk[:0], size)[:size]
	return b
}

func (b *batch) release() {
	clear(b.pieces)
	b.pieces = b.pieces[:0]
	spareBatches.Put(b)
}

// window slides over a file's text. Each chunk that it leaves behind goes to
// the workers whole, so entries are neither copied nor allocated.
type window struct {
	Position        // of rest
	column   int    // of rest, from 0
	rest     []byte // read, and not yet consumed
	err      error  // why no more text follows rest
	list     *list  // that rest is in
	cloud    Cloud  // that the file has shown itself to be from

	ctx     context.Context
	text    io.Reader
	current *batch
	handOn  func(*batch)
	problem func(Problem)
	note    func(Note)
}

func (r Reader) newWindow(ctx context.Context, name string, text io.Reader, handOn func(*batch)) *window {
	return &window{Position: Position{name, 1}, list: noWrapper, ctx: ctx, text: text, current: newBatch(0), handOn: handOn, problem: r.Problem, note: r.note}
}

// grow reads more text onto rest, and reports false if the text had already
// ended. Earlier slices of rest must not be used afterwards.
func (w *window) grow() bool {
	if w.err != nil {
		return false
	}
	next := newBatch(max(chunkBytes, 2*len(w.rest)))
	n := copy(next.chunk, w.rest)
	w.handOn(w.current)
	for n < len(next.chunk) && w.err == nil {
		var read int
		read, w.err = w.text.Read(next.chunk[n:])
		n += read
	}
	w.current, w.rest = next, next.chunk[:n]
	return true
}

// more reports whether text is left, and keeps lookaheadBytes of it in view.
func (w *window) more() bool {
	if len(w.rest) < lookaheadBytes {
		w.grow()
	}
	return len(w.rest) > 0
}

func (w *window) advance(n int) {
	passed := w.rest[:n]
	w.rest = w.rest[n:]
	w.column += n
	if lines := bytes.Count(passed, []byte("\n")); lines > 0 {
		w.Line += lines
		w.column = n - 1 - bytes.LastIndexByte(passed, '\n')
	}
}

// emit consumes the next n bytes as a piece.
func (w *window) emit(n int, f form) {
	w.current.pieces = append(w.current.pieces, piece{w.Position, f, w.rest[:n:n], w.list})
	w.advance(n)
}

func (w *window) report(at Position, err error) {
	// A cancelled read ends mid-entry, which is no fault of the file.
	if w.ctx.Err() == nil {
		w.problem(Problem{at, w.cloud, err})
	}
}

// readFailed reports whether the text ended in an error, which close reports.
func (w *window) readFailed() bool {
	return w.err != nil && !errors.Is(w.err, io.EOF)
}

func (w *window) close() {
	if w.readFailed() {
		w.report(w.Position, readFailure(w.err))
	}
	w.handOn(w.current)
}
