package termtext

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"text/tabwriter"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeByteByByte(t *testing.T, w io.Writer, text string) {
	_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(text)))
	require.NoError(t, err)
}

func TestAWriterReplacesWhatActsOnATerminal(t *testing.T) {
	var out strings.Builder
	writeByteByByte(t, NewWriter(&out), "결제\t⚠️\n\x1b[2J\r\u202e\u2028\u2066\u009b\xff.")
	assert.Equal(t, "결제\t⚠️\n�[2J������.", out.String())
}

func TestAJSONWriterKeepsTheMeaning(t *testing.T) {
	const name = "결제\u202e\x7f\U000e0041"
	encoded, err := json.Marshal(name)
	require.NoError(t, err)
	var out strings.Builder
	writeByteByByte(t, NewJSONWriter(&out), string(encoded))
	assert.Equal(t, `"결제\u202e\u007f\udb40\udc41"`, out.String())
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &decoded))
	assert.Equal(t, name, decoded)
}

func TestAWrapperTakesItsTextInAnyPieces(t *testing.T) {
	text := strings.Repeat("Some words of a long sentence. ", 3) + "\n\n" + strings.Repeat("더 많은 단어 ", 9)
	var out strings.Builder
	wrapper := NewWrapper(&out, 40)
	writeByteByByte(t, wrapper, text)
	require.NoError(t, wrapper.Flush())
	assert.Equal(t, Wrap(text, 40), out.String())
}

func TestATableIsAlignedAsByTabwriter(t *testing.T) {
	rows := []Row{NewRow("ID", "WHERE", "WORST"), NewRow("a", "서울\t", ""), NewRow("long one", "", "x")}
	var want, got strings.Builder
	table := tabwriter.NewWriter(&want, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		writeByteByByte(t, table, string(row)+"\n")
	}
	require.NoError(t, table.Flush())
	require.NoError(t, WriteTable(&got, rows))
	assert.Equal(t, want.String(), got.String())
}
