package outbox

// Draft is what we want a message to say at one moment.
type Draft struct {
	Post Content `json:"post"`
	// Alarm is alarmRaised in an episode's draft of format 1 that mentions people. No later draft has one.
	Alarm string `json:"alarm,omitempty"`
}

const alarmRaised = "raised"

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
