package termtext

import (
	"fmt"
	"io"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Writer is Line for all that is written to it, but lets line feeds and tabs through. It is safe for concurrent use.
type Writer struct {
	// Raw is where the text goes.
	Raw     io.Writer
	replace func(out []byte, r rune) []byte

	mu sync.Mutex
	// started is the start of a character that the last write cut in two.
	started []byte
}

// NewWriter writes the replacement character in place of what is unsafe.
func NewWriter(w io.Writer) *Writer {
	return &Writer{Raw: w, replace: func(out []byte, _ rune) []byte { return utf8.AppendRune(out, unicode.ReplacementChar) }}
}

// NewJSONWriter writes an escape instead, so that the JSON means what it did.
func NewJSONWriter(w io.Writer) *Writer { return &Writer{Raw: w, replace: appendEscape} }

func appendEscape(out []byte, r rune) []byte {
	for _, unit := range utf16.AppendRune(nil, r) {
		out = fmt.Appendf(out, `\u%04x`, unit)
	}
	return out
}

func (w *Writer) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	safe := text
	if len(w.started) > 0 || !isPlain(text) {
		safe = w.clean(append(w.started, text...))
	}
	if _, err := w.Raw.Write(safe); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (w *Writer) clean(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
		} else {
			out = w.replace(out, r)
		}
		text = text[size:]
	}
	w.started = append([]byte(nil), text...)
	return out
}

func isPlain(text []byte) bool {
	for _, c := range text {
		if (c < ' ' || c > '~') && c != '\n' {
			return false
		}
	}
	return true
}
