package logfile

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// envelopeKey holds one encoded entry. No log entry has it at its top level.
const envelopeKey = "message"

// isListKey reports whether a top-level key holds a wrapper's list of entries.
func isListKey(key string) bool {
	switch key {
	case "entries", // Cloud Logging's entries.list
		"items",               // audit.k8s.io EventList
		"receivedMessages",    // Pub/Sub pull
		"events", "logEvents": // CloudWatch Logs
		return true
	}
	return false
}

// isEmptyPage recognises an entries.list reply that found nothing, given that
// object holds no list.
func isEmptyPage(object []byte) bool {
	return opensWith(object, `{}`) || opensWith(object, `{"nextPageToken":`) || opensWith(object, `{"entries":null`)
}

// isOtherKubernetesList tells kubectl's output from an EventList by the text
// before "items". It stays whole, to be refused once and not for each item.
func isOtherKubernetesList(head []byte) bool {
	head = head[:min(len(head), lookaheadBytes)]
	return bytes.Contains(head, []byte(`"apiVersion"`)) && !bytes.Contains(head, []byte(`audit.k8s.io`))
}

// openEnvelope returns the entry in a Pub/Sub message or a CloudWatch event.
func openEnvelope(object []byte) ([]byte, error) {
	var outer struct {
		Message message `json:"message"`
	}
	// The decoder's errors can quote content, so they are dropped.
	if json.Unmarshal(object, &outer) != nil {
		return nil, ErrEnvelope
	}
	entry := bytes.TrimSpace(outer.Message)
	if !bytes.HasPrefix(entry, []byte("{")) {
		return nil, ErrEnvelope
	}
	return entry, CheckLimits(entry)
}

// message is CloudWatch's string, or the decoded data of Pub/Sub's object.
type message []byte

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

func (m *message) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		var text string
		err := json.Unmarshal(raw, &text)
		*m = message(text)
		return err
	}
	var pubsub struct {
		Data string `json:"data"`
	}
	err := json.Unmarshal(raw, &pubsub)
	if err == nil {
		*m, err = base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(strings.TrimRight(pubsub.Data, "=\r\n")))
	}
	return err
}
