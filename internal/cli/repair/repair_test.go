package repair_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/repair"
	"github.com/nodefall/nodefall/internal/store/document"
)

func TestRepairingANodeAsksForABootstrap(t *testing.T) {
	textOf := func(collection document.Collection) string {
		var text strings.Builder
		result := repair.Result{Repaired: true, Damaged: []repair.Record{{Collection: collection, Key: "-/-/prod/a"}}}
		require.NoError(t, result.WriteText(&text))
		return text.String()
	}
	assert.Contains(t, textOf(document.Nodes), "Bootstrap the clusters of those Nodes")
	assert.NotContains(t, textOf(document.Routes), "Bootstrap the clusters")
}
