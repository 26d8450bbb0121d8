// Package markdown keeps names from clusters from acting as Markdown in the Temporal UI.
package markdown

import (
	"fmt"
	"strings"

	"github.com/nodefall/nodefall/internal/text/termtext"
)

// longestName keeps a summary of two names under Temporal's 400 bytes.
const longestName = 150

// Code shows a name as it is, on one line. A long one is cut.
func Code(name string) string {
	name = strings.ReplaceAll(termtext.Line(name), "`", "'")
	if len(name) > longestName {
		name = strings.ToValidUTF8(name[:longestName], "") + "…"
	}
	return fmt.Sprintf("`%s`", name)
}
