package logfile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
)

func isEKSAuditStream(name string) bool { return strings.HasPrefix(name, "kube-apiserver-audit") }

// openCloudWatch reads one event of a reply or of a subscription's record.
func openCloudWatch(event fields, within *list) (Origin, []byte, error) {
	origin := within.origin
	if event.has("logStreamName", "ingestionTime") {
		origin.Cloud = AWS
	}
	stream := cmp.Or(event.text("logStreamName"), within.stream)
	entry, err := entryIn(event.content("message"), isEKSAuditStream(stream))
	return origin, entry, err
}

func opensInsightsRow(text []byte) bool {
	return text[0] == '[' && (opensWith(text, `[{"field":`) || opensWith(text, `[{"value":`))
}

// insightsFields gives a row of get-query-results the shape of the console's.
func insightsFields(row []byte) (fields, error) {
	var cells []struct {
		Field string          `json:"field"`
		Value json.RawMessage `json:"value"`
	}
	if json.Unmarshal(row, &cells) != nil {
		return nil, ErrBroken
	}
	f := make(fields, len(cells))
	for _, cell := range cells {
		f[cell.Field] = cell.Value
	}
	return f, nil
}

// isInsights knows a row that has no @message. Other tools have @timestamp too, but write it with a T.
func isInsights(row fields) bool {
	return row.has("@ptr", "@log", "@logStream") || strings.Contains(row.text("@timestamp"), " ")
}

func openInsights(row fields) (Origin, []byte, error) {
	origin := awsOrigin(row.text("@log"))
	if !row.has("@message") {
		return origin, nil, ErrNoMessage
	}
	entry, err := entryIn(row.content("@message"), isEKSAuditStream(row.text("@logStream")))
	return origin, entry, err
}

// unwrapLambda delivers the events of the subscription's record that a function was called with.
func (d delivery) unwrapLambda(at Position, call fields) {
	record, err := inflate(fieldsOf(call["awslogs"]).text("data"))
	var events []fields
	if err == nil && json.Unmarshal(record["logEvents"], &events) != nil {
		err = ErrEnvelope
	}
	if err != nil {
		d.Problem(Problem{at, AWS, err})
		return
	}
	within := newList("logEvents", record)
	for _, event := range events {
		origin, entry, err := openCloudWatch(event, within)
		d.deliverEntry(Entry{at, origin, entry}, err)
	}
}

// inflate reads an object that is gzipped, then in base64.
func inflate(data string) (fields, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return nil, ErrEnvelope
	}
	var record bytes.Buffer
	if _, err := record.ReadFrom(io.LimitReader(unzipped, MaxRecordBytes+1)); err != nil {
		return nil, ErrEnvelope
	}
	if record.Len() > MaxRecordBytes {
		return nil, ErrRecordTooLarge
	}
	return fieldsOf(record.Bytes()), nil
}
