package logfile

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
)

// errOtherStream marks a line of some other log, such as the scheduler's. It becomes a Note.
var errOtherStream = errors.New("not an audit stream")

// isWrapperKey reports whether a top-level key may belong to a wrapper of one entry.
func isWrapperKey(key string) bool {
	switch key {
	case "message", // Pub/Sub, CloudWatch Logs
		"@message", "@timestamp", "@ptr", "@log", "@logStream", // Logs Insights
		"awslogs",                  // Lambda
		"resourceId", "properties", // Azure's storage and Event Hubs
		"TableName", "TimeGenerated", "_ResourceId", "AuditId", "log_s", // Log Analytics
		bigQueryPayload, linkedPayload:
		return true
	}
	return false
}

// unwrap takes the wrappers off a piece, and delivers what is inside.
func (d delivery) unwrap(p piece) {
	f, err := p.fields()
	switch {
	case err != nil:
		d.deliverEntry(Entry{Position: p.Position, Origin: p.list.origin}, err)
	case f.has("awslogs"):
		d.unwrapLambda(p.Position, f)
	default:
		origin, entry, err := open(p, f)
		d.deliverEntry(Entry{p.Position, origin, entry}, err)
	}
}

// unquote delivers the entry in a JSON string.
func (d delivery) unquote(p piece) {
	var text string
	if json.Unmarshal(p.text, &text) != nil {
		d.deliverEntry(Entry{Position: p.Position, Origin: p.list.origin}, ErrBroken)
		return
	}
	entry, err := entryIn([]byte(text), false)
	d.deliverEntry(Entry{p.Position, p.list.origin, entry}, err)
}

// fields gives a row's cells by their names, and nil for an object that is not valid.
func (p piece) fields() (fields, error) {
	switch p.form {
	case insightsRow:
		return insightsFields(p.text)
	case tableRow:
		return tableFields(p.text, p.list.columns)
	default:
		return fieldsOf(p.text), nil
	}
}

// open tells a wrapper by its fields, and returns the entry in it.
func open(p piece, f fields) (Origin, []byte, error) {
	switch {
	case f.has(bigQueryPayload):
		entry, err := bigQueryEntry(f)
		return Origin{Cloud: Google}, entry, err
	case f.has(linkedPayload):
		return Origin{Cloud: Google}, nil, ErrLinkedDataset
	case p.form == insightsRow || f.has("@message"):
		return openInsights(f)
	case p.form == tableRow:
		return openAzure(f)
	case f == nil && !looksLikeEntry(p.text):
		return p.list.origin, nil, ErrBroken
	case f == nil, f.has("protoPayload"), f.has("auditID") && f.has("user"):
		// Log shippers add fields of their own to an entry that is whole.
		return p.list.origin, p.text, nil
	case f.has("message"):
		return openMessage(f, p.list)
	case isInsights(f):
		return openInsights(f)
	case isAzure(f):
		return openAzure(f)
	}
	return p.list.origin, p.text, nil
}

func (d delivery) deliverEntry(entry Entry, err error) {
	if err == nil {
		err = CheckLimits(entry.JSON)
	}
	switch {
	case errors.Is(err, errOtherStream):
		d.note(Note{Position: entry.Position, Cloud: entry.Cloud, Kind: OtherStream})
	case err != nil:
		d.Problem(Problem{entry.Position, entry.Cloud, err})
	default:
		d.entry(entry)
	}
}

// openMessage reads a Pub/Sub message or a CloudWatch event.
func openMessage(f fields, within *list) (Origin, []byte, error) {
	if opensWith(f["message"], `"`) {
		return openCloudWatch(f, within)
	}
	message := fieldsOf(f["message"])
	if message.has("auditID") {
		return openCloudWatch(f, within)
	}
	data := toStandardBase64.Replace(strings.TrimRight(message.text("data"), "="))
	entry, err := base64.RawStdEncoding.DecodeString(data)
	if entry = bytes.TrimSpace(entry); err != nil || !opensWith(entry, "{") {
		return Origin{}, nil, ErrEnvelope
	}
	return Origin{Cloud: Google}, entry, nil
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// entryIn returns the entry that a line of a log is. Only in a stream that is
// known to be the audit log's is any other line a fault.
func entryIn(line []byte, auditStream bool) ([]byte, error) {
	switch {
	case bytes.HasPrefix(line, []byte("{")) && looksLikeEntry(line):
		return line, nil
	case auditStream:
		return nil, ErrEnvelope
	}
	return nil, errOtherStream
}

// looksLikeEntry is true also of an entry that is cut off, so that it is reported.
func looksLikeEntry(text []byte) bool {
	for _, sign := range []string{`"auditID"`, `"audit.k8s.io/v1`, `"insertId"`, `"protoPayload"`} {
		if bytes.Contains(text, []byte(sign)) {
			return true
		}
	}
	return false
}
