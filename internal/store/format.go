package store

import (
	"errors"
	"fmt"

	"github.com/nodefall/nodefall/internal/store/document"
)

// ErrNewerFormat ends the error for a record that a later release wrote.
var ErrNewerFormat = errors.New("upgrade nodefall")

var errNoFormat = errors.New("no format")

// migration turns a record's JSON body into that of the next format.
type migration func(body []byte) ([]byte, error)

// formats holds each collection's migrations: the first leads from format 1 to 2, and so on.
// A collection has a format of its own, so that a change to one locks older workers out of no other.
type formats map[document.Collection][]migration

// current is the format in which a collection's records are written.
func (f formats) current(collection document.Collection) int { return len(f[collection]) + 1 }

// checkKnown refuses a newer format, since writing the record back would erase whatever this release does not know of.
func (f formats) checkKnown(doc document.Document) error {
	if current := f.current(doc.Collection); doc.Format > current {
		return fmt.Errorf("a record in %s has format %d, and this nodefall reads up to %d: %w", doc.Collection, doc.Format, current, ErrNewerFormat)
	}
	return nil
}

// upgrade returns a document's body in the current format.
func (f formats) upgrade(doc document.Document) ([]byte, error) {
	if err := f.checkKnown(doc); err != nil {
		return nil, err
	}
	if doc.Format < 1 {
		return nil, errNoFormat
	}
	body := doc.Body
	for i, migrate := range f[doc.Collection][doc.Format-1:] {
		var err error
		if body, err = migrate(body); err != nil {
			return nil, fmt.Errorf("migrate %s %s from format %d: %w", doc.Collection, doc.Key, doc.Format+i, err)
		}
	}
	return body, nil
}
