// Package backup writes a store's documents as one stream, and reads them back.
//
// The stream is gzip around a first line and gob entries. Gob keeps any bytes as they are.
package backup

import (
	"bufio"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	signature = "nodefall backup "
	// firstLine needs a new number if entry gains a field, which an older release would drop.
	firstLine = signature + "1\n"
	// MaxRecordBytes limits a record's body, key and fields together.
	MaxRecordBytes = 64 << 20
	// framingBytes is room for what gob adds to a record.
	framingBytes = 4 << 10
)

var (
	errEmpty     = errors.New("the input is empty: the backup failed, or did not reach standard input")
	errNotBackup = errors.New("the input is not a backup that `nodefall copy --to -` wrote")
	errTooLarge  = fmt.Errorf("a record is larger than %d MiB, the most that a backup holds", MaxRecordBytes>>20)
)

// entry is a document, or the end of the stream.
type entry struct {
	Collection, Key                  string
	Format                           int
	Scope, Name, Node, Workload, App string
	Until, Expires                   time.Time
	Body                             []byte
	End                              bool
}

// Writer writes a backup.
type Writer struct {
	zipped  *gzip.Writer
	entries *gob.Encoder
}

// NewWriter writes nothing until it is given a document.
func NewWriter(w io.Writer) *Writer { return &Writer{zipped: gzip.NewWriter(w)} }

// Write adds a document.
func (w *Writer) Write(doc document.Document) error {
	f := doc.Fields
	if len(doc.Collection)+len(doc.Key)+len(strings.Join(f[:], ""))+len(doc.Body) > MaxRecordBytes {
		return fmt.Errorf("%s %.200q: %w", doc.Collection, doc.Key, errTooLarge)
	}
	return w.write(entry{
		Collection: string(doc.Collection), Key: doc.Key, Format: doc.Format, Until: doc.Until, Expires: doc.Expires, Body: doc.Body,
		Scope: f[document.Scope], Name: f[document.Name], Node: f[document.Node], Workload: f[document.Workload], App: f[document.App],
	})
}

func (w *Writer) write(e entry) error {
	if w.entries == nil {
		if _, err := io.WriteString(w.zipped, firstLine); err != nil {
			return err
		}
		w.entries = gob.NewEncoder(w.zipped)
	}
	return w.entries.Encode(e)
}

// Finish marks the backup as whole. Read refuses one that lacks the mark.
func (w *Writer) Finish() error {
	if err := w.write(entry{End: true}); err != nil {
		return err
	}
	return w.zipped.Close()
}

// Read visits each document. Only its result says whether they were all of the backup, and undamaged.
func Read(r io.Reader, visit func(document.Document) error) error {
	content, err := open(r)
	if err != nil {
		return err
	}
	allowed := &allowance{Reader: content}
	entries := gob.NewDecoder(allowed)
	for {
		var e entry
		allowed.left = MaxRecordBytes + framingBytes
		if err := entries.Decode(&e); err != nil {
			return damaged(err)
		}
		if e.End {
			return checkEnd(content)
		}
		err := visit(document.Document{
			Collection: document.Collection(e.Collection), Key: e.Key, Format: e.Format, Until: e.Until, Expires: e.Expires, Body: e.Body,
			Fields: document.Fields{document.Scope: e.Scope, document.Name: e.Name, document.Node: e.Node, document.Workload: e.Workload, document.App: e.App},
		})
		if err != nil {
			return err
		}
	}
}

// allowance stops gob, which would hold an entry of gigabytes. It has ReadByte, so gob does not read ahead.
type allowance struct {
	*bufio.Reader
	left int
}

func (a *allowance) Read(p []byte) (int, error) {
	if a.left == 0 {
		return 0, errTooLarge
	}
	n, err := a.Reader.Read(p[:min(len(p), a.left)])
	a.left -= n
	return n, err
}

// CheckIfFile reads a backup through and goes back, so that damage is found before anything is replaced. A pipe cannot go back, and is left alone.
func CheckIfFile(r io.Reader) error {
	file, start, ok := position(r)
	if !ok {
		return nil
	}
	if err := Read(r, func(document.Document) error { return nil }); err != nil {
		return err
	}
	_, err := file.Seek(start, io.SeekStart)
	return err
}

func position(r io.Reader) (file io.Seeker, at int64, ok bool) {
	if file, ok = r.(io.Seeker); !ok {
		return nil, 0, false
	}
	at, err := file.Seek(0, io.SeekCurrent)
	return file, at, err == nil
}

func open(r io.Reader) (*bufio.Reader, error) {
	unzipped, err := gzip.NewReader(r)
	switch {
	case errors.Is(err, io.EOF):
		return nil, errEmpty
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errNotBackup
	case err != nil:
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	content := bufio.NewReader(unzipped)
	line, err := content.ReadSlice('\n')
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return nil, damaged(err)
	case !strings.HasPrefix(string(line), signature):
		return nil, errNotBackup
	case string(line) != firstLine:
		return nil, errors.New("a newer release wrote this backup: upgrade nodefall")
	}
	return content, nil
}

// checkEnd reads on, because gzip compares its checksum only at the end.
func checkEnd(content *bufio.Reader) error {
	switch _, err := content.ReadByte(); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return damaged(err)
	}
	return damaged(errors.New("more follows its end"))
}

func damaged(err error) error { return fmt.Errorf("the backup is cut short or damaged: %w", err) }
