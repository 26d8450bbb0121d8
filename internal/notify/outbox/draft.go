package outbox

import "github.com/nodefall/nodefall/internal/core/alarm"

// Draft is everything that there is to say about an episode or notice at one moment.
type Draft struct {
	Post Content `json:"post"`
	// Alarm says whether Reply, if it is sent, raises the alarm or ends it.
	Alarm alarm.State `json:"alarm,omitempty"`
	// Reply is empty when no reply may be sent, whatever people were told before.
	Reply Content `json:"reply,omitzero"`
}

// Content is one message, already worded.
type Content struct {
	// Text is what notifications show.
	Text   string  `json:"text"`
	Blocks []Block `json:"blocks"`
	// Minimal replaces it all if the blocks are refused.
	Minimal string `json:"minimal"`
}

// Block is a paragraph.
type Block struct {
	Text string `json:"text"`
	// Small is set for grey small print.
	Small bool `json:"small,omitempty"`
}
