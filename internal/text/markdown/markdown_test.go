package markdown_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/text/markdown"
)

func TestANameStaysInsideItsBackticks(t *testing.T) {
	assert.Equal(t, "`a' [b](c)\ufffd#`", markdown.Code("a` [b](c)\n#"))
	assert.Equal(t, "`a"+strings.Repeat("한", 49)+"…`", markdown.Code("a"+strings.Repeat("한", 80)))
}
