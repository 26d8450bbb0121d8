package document

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// Every database is held to Firestore's limits, so that a store can be copied into any other kind.
const (
	// MaxSize is 1 MiB, less room for the names of the fields.
	MaxSize = 1<<20 - 1<<10
	// MaxSizePerUpdate is 10 MiB, less room for the index entries.
	MaxSizePerUpdate = 8 << 20
	// MaxValue is how much of a value Firestore indexes.
	MaxValue = 1500
)

// Size is the length of the document's texts.
func (d Document) Size() int {
	size := len(d.Key) + len(d.Body)
	for _, value := range d.Fields {
		size += len(value)
	}
	return size
}

// CheckLimits says why the document can never be written.
func (d Document) CheckLimits() error {
	if size := d.Size(); size > MaxSize {
		return fmt.Errorf("it would take %d bytes, and the limit is %d", size, MaxSize)
	}
	if !utf8.ValidString(d.Key) {
		return errors.New("its key is not UTF-8")
	}
	for field, value := range d.Fields {
		if len(value) > MaxValue || !utf8.ValidString(value) {
			return fmt.Errorf("its %s is not UTF-8 of at most %d bytes", Field(field), MaxValue)
		}
	}
	for _, t := range []time.Time{d.Until, d.Expires} {
		if year := t.UTC().Year(); year < 1 || year > 9999 {
			return fmt.Errorf("it is dated in the year %d", year)
		}
	}
	return nil
}
