package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
)

const (
	anyIndent     = math.MaxInt
	byteOrderMark = "\uFEFF"
	// Past this, a run of stray lines or of nested objects is one Problem.
	maxRefusalsInARow = 20
)

var (
	errSingleQuotes = fmt.Errorf("%w: JSON needs double quotes, and this has single ones", ErrBroken)

	listStart = regexp.MustCompile(`\A\[[ \t]*([{\[\]\r\n]|\z)`)
	firstKey  = regexp.MustCompile(`\A\{\s*"[^"\n]*"\s*:`)
	// CloudWatch's exports to S3 and kubectl logs --timestamps begin lines so.
	timePrefix = regexp.MustCompile(`\A\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)[ \t]+\{`)
)

// jsonSplitter sees all JSON forms as one: objects, with the punctuation of
// lists and wrappers between them. It holds no more than one object at a time.
type jsonSplitter struct {
	*window
	// indent is the column in which entries start, as far as is known.
	indent    int
	openLists int
	sawEntry  bool
	refusals  int // since the last entry
}

func splitJSON(w *window) {
	s := jsonSplitter{window: w, indent: anyIndent}
	for s.more() {
		switch c := s.rest[0]; {
		case isSpace(c) || c == ',':
			s.advance(len(s.rest) - len(bytes.TrimLeft(s.rest, " \t\r\n,")))
		case c == '{':
			s.object()
		case c == '[' && listStart.Match(s.ahead()):
			s.openList()
		case c == ']':
			s.closeList()
		case bytes.HasPrefix(s.rest, []byte(byteOrderMark)): // files joined by cat
			s.rest = s.rest[len(byteOrderMark):]
		case s.column == 0 && timePrefix.Match(s.ahead()):
			s.advance(bytes.IndexByte(s.rest, '{'))
		default:
			s.refuse(ErrNotLog)
		}
	}
	if s.openLists > 0 && !s.readFailed() {
		s.report(s.Position, ErrCutOff)
	}
}

func (s *jsonSplitter) ahead() []byte {
	return s.rest[:min(len(s.rest), lookaheadBytes)]
}

func (s *jsonSplitter) object() {
	if s.column == 0 && s.openLists == 0 {
		if size := plainLine(s.rest); size > 0 {
			s.indent = 0
			s.accept(size, plainEntry)
			return
		}
	}
	if opensWith(s.rest, "{'") {
		s.refuse(errSingleQuotes)
		return
	}
	s.indent = s.column
	found, err := scanObject(s.rest, s.column)
	for errors.Is(err, ErrCutOff) && s.grow() {
		found, err = scanObject(s.rest, s.column)
	}
	switch {
	case err != nil:
		s.refuse(err)
	case found.wrapsList:
		s.advance(found.size)
		s.openList()
	case isEmptyPage(s.rest[:found.size]):
		s.advance(found.size)
	default:
		s.accept(found.size, found.form)
	}
}

func (s *jsonSplitter) accept(size int, f form) {
	s.sawEntry, s.refusals = true, 0
	s.emit(size, f)
}

func (s *jsonSplitter) openList() {
	if s.openLists == MaxDepth {
		s.openLists = 0
		s.refuse(ErrTooDeep)
		return
	}
	s.advance(1)
	s.openLists++
	s.indent = anyIndent
}

// closeList also passes the rest of the list's wrapper, such as a page token.
func (s *jsonSplitter) closeList() {
	wrapped := opensWith(s.rest, `]}`) || opensWith(s.rest, `],"`)
	s.openLists = max(s.openLists-1, 0)
	if !wrapped {
		s.advance(1)
		return
	}
	s.indent = anyIndent
	s.skip(&nesting{depth: 2}, 0)
}

// refuse reports what rest begins with, and moves on to the next entry.
func (s *jsonSplitter) refuse(err error) {
	at := s.Position
	var brackets *nesting
	if errors.Is(err, ErrTooLarge) || errors.Is(err, ErrTooDeep) {
		brackets = new(nesting)
	} else {
		// The end of a list may be lost with the damage.
		s.openLists = 0
	}
	s.skip(brackets, s.indent)
	s.refusals++
	switch last := !s.more(); {
	case errors.Is(err, ErrCutOff) && last && s.readFailed():
		return
	case errors.Is(err, ErrCutOff) && !last, errors.Is(err, ErrNotLog) && (!last || s.sawEntry):
		err = ErrBroken
	}
	s.report(at, err)
}

// skip passes at least one byte, and stops where an entry seems to begin. If
// the brackets can be trusted, it also stops after the last of them closes.
func (s *jsonSplitter) skip(brackets *nesting, indent int) {
	// Refusals in a row are likely levels of one deep object, not neighbours.
	wary := brackets != nil && s.refusals >= maxRefusalsInARow
	onlySpace := false // on this line so far
	for s.more() {
		c := s.rest[0]
		s.rest = s.rest[1:]
		s.column++
		if c == '\n' {
			s.Line, s.column = s.Line+1, 0
		}
		onlySpace = c == '\n' || onlySpace && isSpace(c)
		if brackets != nil {
			if brackets.step(c); brackets.depth == 0 {
				return
			}
		}
		if len(s.rest) == 0 || wary && (!onlySpace || !opensEntry(s.rest)) {
			continue
		}
		if (onlySpace || s.rest[0] == '{') && s.atEntry(onlySpace, indent) {
			return
		}
	}
}

func (s *jsonSplitter) atEntry(firstOnLine bool, indent int) bool {
	if s.rest[0] != '{' {
		// Among JSON lines, each line answers for itself.
		amongLines := s.sawEntry && s.indent == 0 && s.refusals < maxRefusalsInARow
		return amongLines && s.column == 0 && !bytes.ContainsAny(s.rest[:1], " \t\r\n}]\"")
	}
	if opensEntry(s.rest) {
		return true
	}
	compact := bytes.HasPrefix(s.rest, []byte(`{"`))
	return firstOnLine && (s.column <= indent || compact) && firstKey.Match(s.ahead())
}
