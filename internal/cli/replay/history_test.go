package replay_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/simulate/steady"
)

var march = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func replayed(t *testing.T, c *simulate.Cluster, entries [][]byte) (*replay.Export, *replay.Result) {
	options := config.Defaults().ReplayOptions()
	options.Cluster = c.ID.String()
	export, err := replay.Load(t.Context(), options, replay.Input{
		Paths: []string{"-"}, Stdin: bytes.NewReader(bytes.Join(entries, []byte("\n"))), Warnings: io.Discard,
	})
	require.NoError(t, err)
	result, err := export.Result(t.Context())
	require.NoError(t, err)
	return export, result
}

func TestEveryLossOfANodeNameIsShown(t *testing.T) {
	const losses = 500
	for _, inPlace := range []bool{false, true} {
		c := simulate.New("prod", march)
		steady.LoseOneName(c, losses, inPlace)
		_, result := replayed(t, c, c.Take())
		require.Len(t, result.Episodes, losses)
		assert.Len(t, result.Dips, losses)
		for _, e := range result.Episodes {
			require.Len(t, e.Losses, 1)
			require.Len(t, e.Losses[0].Pods, 1)
		}
	}
}

func TestADipThatOutlastsManyEpisodesGivesEachItsVerdict(t *testing.T) {
	const losses = 520
	c := simulate.New("prod", march)
	steady.StayShort(c, losses)
	_, result := replayed(t, c, c.Take())
	require.Len(t, result.Episodes, losses)
	require.Len(t, result.Dips, 1)
	assert.Len(t, result.Dips[0].Episodes, 500)
	assert.Equal(t, result.Episodes[losses-1].ID, result.Dips[0].Episodes[499])
	for _, e := range result.Episodes {
		require.NotNil(t, e.Workloads[0].Service, e.ID)
		assert.True(t, e.Workloads[0].Overdue, e.ID)
		assert.Nil(t, e.Workloads[0].RecoverySeconds, e.ID)
	}
}

// A replay reads only the Pods near each loss, and a live install all that had not ended before it.
func TestTheArchiveAnswersAsPlainQueriesDo(t *testing.T) {
	for _, options := range []steady.Options{{Nodes: 4}, {Nodes: 4, Drains: true}} {
		c := steady.New(march, options)
		export, result := replayed(t, c.Cluster, c.Day())
		require.Len(t, result.Episodes, steady.LossesPerDay)
		correlator := episode.Correlator{View: export, Dips: dip.List{}, Rules: config.Defaults().Rules()}
		for i := 0; i < len(result.Episodes); i += 37 {
			got := result.Episodes[i]
			id, err := projection.ParseEpisodeID(got.ID)
			require.NoError(t, err)
			want, err := correlator.Correlate(t.Context(), episode.New(id, 10*time.Minute), episode.Request{FindLosses: true})
			require.NoError(t, err)
			assert.Equal(t, want.Losses, got.Losses)
			assert.Equal(t, want.Workloads, got.Workloads)
		}
	}
}
