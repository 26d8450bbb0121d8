package logfile

import (
	"bytes"
	"regexp"
)

var (
	jsonStart = regexp.MustCompile(`\A[\s\[]*\{\s*"`)
	jsonLine  = regexp.MustCompile(`(?m)^[ \t\[]*\{\s*"\w+"\s*:`)
	// Nearly any text is valid YAML, so only a log's own fields count as a sign.
	yamlField = regexp.MustCompile(`(?m)^[ -]*(insertId|logName|protoPayload|auditID|ackId|messageId):\s|^entries:\s`)
	csvHeader = regexp.MustCompile(`(?im)(^|[,;\t])"?(insert_?id|log_?name|timestamp|protoPayload\.[\w.]+)"?([,;\t]|\r?$)`)
)

// split tells a file's format from its first chunk, and cuts it into pieces.
// The first lines may be broken, so the first sign of any format decides.
func split(w *window) {
	defer w.close()
	w.grow()
	head := w.rest
	if jsonStart.Match(head) {
		splitJSON(w)
		return
	}
	beforeJSON := head
	if at := jsonLine.FindIndex(head); at != nil {
		beforeJSON = head[:at[0]]
	}
	hasJSON := len(beforeJSON) < len(head)
	switch {
	case yamlField.Match(beforeJSON):
		splitYAML(w)
	case !hasJSON && bytes.IndexByte(head, 0) >= 0:
		w.report(Position{File: w.File}, ErrNotLog)
	case csvHeader.Match(firstLines(beforeJSON)):
		w.report(Position{File: w.File}, ErrCSV)
	default:
		splitJSON(w)
	}
}

// firstLines gives the lines where a table's header can be, under a title.
func firstLines(head []byte) []byte {
	lines := bytes.SplitAfterN(head, []byte("\n"), 6)
	if len(lines) < 6 {
		return head
	}
	return head[:len(head)-len(lines[5])]
}
