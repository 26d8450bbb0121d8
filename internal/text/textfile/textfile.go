// Package textfile turns files, as editors and shells save them, into UTF-8.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on gzip. One layer cannot reach maxGrowth, but several multiply.
const (
	maxLayers = 3
	maxGrowth = 2000
	freeBytes = 256 << 20
)

// The refusals of a file past a limit.
var (
	ErrTooManyLayers  = fmt.Errorf("the file is gzipped more than %d times", maxLayers)
	ErrInflatesTooFar = fmt.Errorf("the file inflates to over %d times its size", maxGrowth)
)

var gzipMagic = []byte{0x1f, 0x8b}

// UTF8 drops a byte-order mark from r and, if it marks UTF-16, converts the text.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Open is UTF8 for a file that may be gzipped. Firehose gzips what CloudWatch already has, so it may be so again.
func Open(r io.Reader) (io.Reader, error) {
	saved := &counter{Reader: r}
	r = saved
	for layers := 0; ; layers++ {
		buffered := bufio.NewReaderSize(r, 64<<10)
		// An error here comes again with the first read.
		start, _ := buffered.Peek(2)
		if len(start) == 2 && start[0] < utf8.RuneSelf && !bytes.Equal(start, gzipMagic) {
			return buffered, nil // It has no byte-order mark, and UTF8 would only copy it.
		}
		if !bytes.Equal(start, gzipMagic) {
			return UTF8(buffered), nil
		}
		if layers == maxLayers {
			return nil, ErrTooManyLayers
		}
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		r = &inflation{counter{Reader: unzipped}, saved}
	}
}

type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

// inflation ends a layer that outgrows the file as it is saved.
type inflation struct {
	inflated counter
	saved    *counter
}

func (i *inflation) Read(p []byte) (int, error) {
	if i.inflated.bytes > max(freeBytes, maxGrowth*i.saved.bytes) {
		return 0, ErrInflatesTooFar
	}
	return i.inflated.Read(p)
}
