package snapshot

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/nodefall/nodefall/internal/source/logfile"
)

var errValueTooLarge = fmt.Errorf("an item or a value in it is larger than %d MiB", logfile.MaxEntryBytes>>20)

// boundedText stops a decoder, which holds each value whole, as soon as one is too large.
type boundedText struct {
	text    io.Reader
	read    int64
	decoder *json.Decoder
}

func newBoundedDecoder(text io.Reader) *json.Decoder {
	bounded := &boundedText{text: text}
	bounded.decoder = json.NewDecoder(bounded)
	return bounded.decoder
}

// Read is called only when all that the decoder holds is part of one value.
func (b *boundedText) Read(p []byte) (int, error) {
	if b.read-b.decoder.InputOffset() > logfile.MaxEntryBytes {
		return 0, errValueTooLarge
	}
	n, err := b.text.Read(p)
	b.read += int64(n)
	return n, err
}
