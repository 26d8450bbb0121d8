package logfile

import (
	"bytes"
	"slices"
)

// entryOpenings are how exporters begin an entry, and nothing inside an entry
// begins. They allow the fast path, and mark where to go on after damage; an
// entry that opens otherwise is read all the same.
var entryOpenings = []string{
	`{"insertId":`,
	`{"protoPayload":`,
	`{"logName":`,
	`{"kind":"Event","apiVersion":"audit.k8s.io`,
	`{"apiVersion":"audit.k8s.io/v1","auditID":`,
	`{"annotations":{"authorization.k8s.io/`,
	`{"level":"Metadata","auditID":`,
	`{"level":"Request","auditID":`,
	`{"level":"RequestResponse","auditID":`,
	`{"auditID":`,
}

func opensEntry(text []byte) bool {
	return slices.ContainsFunc(entryOpenings, func(opening string) bool { return opensWith(text, opening) })
}

// opensWith is bytes.HasPrefix, blind to white space in text.
func opensWith(text []byte, prefix string) bool {
	for _, c := range text[:min(len(text), lookaheadBytes)] {
		switch {
		case isSpace(c):
		case c != prefix[0]:
			return false
		case len(prefix) == 1:
			return true
		default:
			prefix = prefix[1:]
		}
	}
	return false
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\n' || c == '\r' || c == '\t'
}

// plainLine returns the length of text's first line, less trailing space, if
// that is evidently one entry within the limits, and otherwise 0. It looks only
// at brackets, which vector instructions find; scanObject settles any doubt.
func plainLine(text []byte) int {
	end := bytes.IndexByte(text, '\n')
	if end < 0 || end > MaxEntryBytes || !opensEntry(text[:end]) {
		return 0
	}
	line := bytes.TrimRight(text[:end], " \t\r")
	objects := bytes.Count(line, []byte("{"))
	if line[len(line)-1] != '}' || objects+bytes.Count(line, []byte("[")) > MaxDepth || objects != bytes.Count(line, []byte("}")) {
		return 0
	}
	for at := 1; ; at++ {
		next := bytes.IndexByte(line[at:], '{')
		if next < 0 {
			return len(line)
		}
		at += next
		before := at - 1
		for isSpace(line[before]) {
			before--
		}
		if c := line[before]; c != ':' && c != '[' && (c == '}' || opensEntry(line[at:])) {
			return 0
		}
	}
}

// object is what scanObject found.
type object struct {
	size int
	form form
	// listKey is set for the wrapper of a list; size then stops before the list.
	listKey string
}

// scanObject finds the end of the object or row that text begins with, which starts
// in the given column. It checks just enough grammar to notice when a broken
// object runs into the next. ErrCutOff means that text ended first.
func scanObject(text []byte, column int) (object, error) {
	var (
		found      object
		open       [MaxDepth]byte
		depth      int
		previous   byte = ':' // the last byte that was not space
		lastString []byte
	)
	short := ErrCutOff
	if len(text) > MaxEntryBytes {
		text, short = text[:MaxEntryBytes], ErrTooLarge
	}
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c <= ' ' {
			continue
		}
		switch c {
		case '"':
			if previous != ':' && previous != ',' && previous != '{' && previous != '[' {
				return object{}, ErrBroken
			}
			end := stringEnd(text, i)
			if end < 0 {
				return object{}, short
			}
			lastString, i = text[i+1:end], end
		case ':':
			if depth == 1 && isWrapperKey(string(lastString)) {
				found.form = envelope
			}
		case '{', '[':
			if previous != ':' && (open[depth-1] != '[' || previous != ',' && previous != '[') {
				return object{}, ErrBroken
			}
			if depth > 0 && c == '{' && startsLine(text, i, column) && opensEntry(text[i:]) {
				return object{}, ErrBroken
			}
			if depth == 1 && c == '[' && previous == ':' && isListKey(string(lastString)) && !isOtherKubernetesList(text[:i]) {
				return object{size: i, listKey: string(lastString)}, nil
			}
			if depth == MaxDepth {
				return object{}, ErrTooDeep
			}
			open[depth] = c
			depth++
		case '}', ']':
			if depth--; (c == '}') != (open[depth] == '{') {
				return object{}, ErrBroken
			}
			if depth == 0 {
				found.size = i + 1
				return found, nil
			}
		}
		previous = c
	}
	return object{}, short
}

// stringEnd returns the index of the quote that closes the one at start, or -1.
func stringEnd(text []byte, start int) int {
	for end := start; ; {
		next := bytes.IndexByte(text[end+1:], '"')
		if next < 0 {
			return -1
		}
		end += next + 1
		backslashes := 0
		for text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}

// startsLine reports whether text[i] is first on its line, indented by at most maxIndent.
func startsLine(text []byte, i, maxIndent int) bool {
	for indent := 0; indent <= maxIndent && indent < i; indent++ {
		if c := text[i-1-indent]; c == '\n' || !isSpace(c) {
			return c == '\n'
		}
	}
	return false
}
