// Package jsonstream writes a JSON object whose lists are too long to hold, in the text that NewEncoder would give it.
package jsonstream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
)

const (
	indent      = "  "
	bufferBytes = 64 << 10
)

// NewEncoder writes JSON as every command prints it.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Object writes one object, of at least one field. After a failure it writes nothing more, and Close returns
// the error. So the text is then empty, or is not valid JSON, and never passes for a shorter answer.
type Object struct {
	out       *bufio.Writer
	encoded   bytes.Buffer
	hasFields bool
	err       error
}

// NewObject begins an object.
func NewObject(w io.Writer) *Object { return &Object{out: bufio.NewWriterSize(w, bufferBytes)} }

// Field writes a field whole. Its name must need no escapes.
func (o *Object) Field(name string, value any) {
	o.beginField(name)
	o.writeValue(value, indent)
}

// List writes a field that holds the items which fill adds.
func List[Item any](o *Object, name string, fill func(add func(Item) error) error) {
	o.beginField(name)
	if o.err != nil {
		return
	}
	separator, end := "[", "[]"
	o.err = fill(func(item Item) error {
		o.write(separator + "\n" + indent + indent)
		o.writeValue(&item, indent+indent)
		separator, end = ",", "\n"+indent+"]"
		return o.err
	})
	o.write(end)
}

// Slice writes a field that holds the items, without holding all their text.
func Slice[Item any](o *Object, name string, items []Item) {
	List(o, name, func(add func(Item) error) error {
		for _, item := range items {
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	})
}

// Close ends the object.
func (o *Object) Close() error {
	if o.write("\n}\n"); o.err != nil {
		return o.err
	}
	return o.out.Flush()
}

func (o *Object) beginField(name string) {
	separator := "{"
	if o.hasFields {
		separator = ","
	}
	o.hasFields = true
	o.write(separator + "\n" + indent + `"` + name + `": `)
}

func (o *Object) writeValue(value any, prefix string) {
	if o.err != nil {
		return
	}
	o.encoded.Reset()
	encoder := NewEncoder(&o.encoded)
	encoder.SetIndent(prefix, indent)
	if o.err = encoder.Encode(value); o.err == nil {
		_, o.err = o.out.Write(bytes.TrimSuffix(o.encoded.Bytes(), []byte("\n")))
	}
}

func (o *Object) write(text string) {
	if o.err == nil {
		_, o.err = o.out.WriteString(text)
	}
}
