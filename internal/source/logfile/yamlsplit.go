package logfile

import (
	"bytes"
	"regexp"
)

const noList = -1

var yamlKey = regexp.MustCompile(`\A\w+:`)

// yamlSplitter cuts YAML into documents, and lists into items, by their lines
// alone. So they are parsed in parallel, and a broken one spoils no other.
type yamlSplitter struct {
	*window
	size       int  // of the piece so far, which rest begins with
	dropping   bool // the piece is too large, or is a wrapper's own field
	hasContent bool // the document has had more than comments
	wrapped    bool // the document has had a list key
	inField    bool // the last top-level line is a key whose value follows it
	listIndent int
}

func splitYAML(w *window) {
	s := yamlSplitter{window: w, listIndent: noList}
	for line := s.nextLine(); len(line) > 0; line = s.nextLine() {
		wholeLine := s.size > 0 || s.column == 0
		if wholeLine && s.isFraming(line) {
			s.advance(len(line))
			continue
		}
		s.size += len(line)
		if s.size > MaxEntryBytes && !s.dropping {
			s.report(s.Position, ErrTooLarge)
			s.dropping = true
		}
		if s.dropping {
			s.advance(s.size)
			s.size = 0
		}
	}
	s.endPiece()
}

// nextLine returns the line after the piece so far; an overlong one comes in parts.
func (s *yamlSplitter) nextLine() []byte {
	for {
		text := s.rest[s.size:]
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			return text[:end+1]
		}
		if len(text) > MaxEntryBytes || !s.grow() {
			return text
		}
	}
}

// isFraming ends the piece if line lies outside it, and reports whether line
// belongs to no piece at all.
func (s *yamlSplitter) isFraming(line []byte) bool {
	line = bytes.TrimRight(bytes.TrimPrefix(line, []byte(byteOrderMark)), " \t\r\n")
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	key, isKey := bytes.CutSuffix(line, []byte(":"))
	switch {
	case len(content) == 0 || content[0] == '#' || !s.hasContent && line[0] == '%':
		return s.size == 0
	case hasMarker(line, "---") || hasMarker(line, "..."):
		s.endPiece()
		s.hasContent, s.wrapped, s.listIndent = false, false, noList
		return len(line) == len("---")
	case isKey && isListKey(string(key)):
		if s.listIndent == noList {
			s.advance(s.size)
			s.size = 0
		}
		s.endPiece()
		s.hasContent, s.wrapped, s.listIndent = false, true, noList
		return true
	case hasMarker(content, "-"):
		if !s.hasContent || indent == s.listIndent || indent == 0 && !s.inField {
			s.endPiece()
			s.listIndent = indent
		}
	case indent == 0:
		s.topLevelLine(line)
	}
	s.hasContent = true
	return false
}

func (s *yamlSplitter) topLevelLine(line []byte) {
	key := yamlKey.Find(line)
	s.inField = key != nil && len(key) == len(line)
	// A piece's first key comes again where a "---" line was lost.
	repeated := key != nil && bytes.HasPrefix(s.rest[:s.size], key)
	inItem := s.listIndent != noList && hasMarker(bytes.TrimLeft(s.rest[:s.size], " "), "-")
	if s.wrapped || inItem || repeated {
		s.endPiece()
		s.dropping = s.wrapped && key != nil
	}
}

func hasMarker(line []byte, marker string) bool {
	after, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(after) == 0 || isSpace(after[0]))
}

func (s *yamlSplitter) endPiece() {
	if s.size > 0 {
		s.emit(s.size, yamlDocument)
	}
	s.size, s.dropping = 0, false
}
