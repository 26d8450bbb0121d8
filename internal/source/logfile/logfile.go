// Package logfile turns exported logs, as they are really saved, into one JSON
// object for each log entry. It knows framing and wrappers, not what entries
// mean: an object whose brackets match is handed on, and may still be invalid.
//
// One goroutine splits a file into pieces, and passes over the lists that hold
// them. Workers then take each piece's own wrapper off.
package logfile

import (
	"context"
	"errors"
	"io"
	"iter"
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

	ErrNoMessage     = errors.New("a Logs Insights result without @message, the field that holds the audit event")
	ErrNoColumns     = errors.New("a Log Analytics result without log_s, and without all the columns of AKSAudit")
	ErrLinkedDataset = errors.New("an export of a log bucket's linked dataset, whose schema is not a BigQuery sink's")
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
// CheckLimits. JSON is valid only until the next one is delivered.
type Entry struct {
	Position
	Origin
	JSON []byte
}

// Problem is an entry or file that could not be read. Err never quotes content.
type Problem struct {
	Position
	Cloud Cloud
	Err   error
}

// NoteKind says what a Note is about.
type NoteKind int

// The kinds of Note.
const (
	// OtherStream is a line that shares a log group with audit events, such as the scheduler's, or a control message.
	OtherStream NoteKind = iota
	// EmptyList is a wrapper with nothing in it.
	EmptyList
	// PartialResult is a query's reply that says it lacks rows.
	PartialResult
)

// Note is a part of a file that is neither an entry nor broken.
type Note struct {
	Position
	Cloud Cloud
	Kind  NoteKind
	// Detail says what a PartialResult lacks, and what to do.
	Detail string
}

// Reader streams log exports to its callbacks.
type Reader struct {
	Stdin io.Reader
	// Entries gets a few neighbouring entries at a time. It is called from up
	// to GOMAXPROCS goroutines at once. awaitTurn returns when the calls for
	// all earlier entries have, so what follows it happens in the files' order.
	Entries func(entries iter.Seq[Entry], awaitTurn func())
	// Problem may be called concurrently too. Reading goes on after it.
	Problem func(Problem)
	// Note, if set, is called as Problem is.
	Note func(Note)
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
				b.awaitTurn()
				close(b.done)
				b.release()
			}
		})
	}
	var last chan struct{}
	err = r.splitAll(ctx, sources, func(b *batch) {
		b.previous, b.done = last, make(chan struct{})
		last = b.done
		batches <- b
	})
	close(batches)
	workers.Wait()
	if err != nil {
		return err
	}
	return ctx.Err()
}

func (r Reader) deliver(ctx context.Context, b *batch) {
	r.Entries(func(yield func(Entry) bool) {
		wanted := true
		d := delivery{r, func(e Entry) { wanted = wanted && yield(e) }}
		for _, p := range b.pieces {
			if !wanted || ctx.Err() != nil {
				return
			}
			d.deliverPiece(p)
		}
	}, b.awaitTurn)
}

// delivery takes the wrappers off one batch's pieces.
type delivery struct {
	Reader
	entry func(Entry)
}

func (d delivery) deliverPiece(p piece) {
	switch {
	case p.form == yamlDocument:
		d.deliverYAML(p)
	case p.form == quotedObject:
		d.unquote(p)
	case p.form == prefixedObject && !looksLikeEntry(p.text):
		d.note(Note{Position: p.Position, Kind: OtherStream})
	case p.form == prefixedObject, p.form == plainEntry && !mayBeBigQueryRow(p.text):
		d.entry(Entry{p.Position, p.list.origin, p.text})
	default:
		d.unwrap(p)
	}
}

func (r Reader) note(n Note) {
	if r.Note != nil {
		r.Note(n)
	}
}
