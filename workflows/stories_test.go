package workflows_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/text/textfile"
)

// Each story of the outage recording has a team of its own here, and each entry arrives as it happens.
func TestEachTeamInTheOutageRecordingHearsWhatItShould(t *testing.T) {
	t.Parallel()
	namespaces := strings.Fields("payments checkout ledger store shop search tools ml auth mail media coord docs kube-system legacy")
	w := newWorld(t, func(s *config.Settings) {
		s.Mentions = nil
		for _, namespace := range namespaces {
			s.Mentions = append(s.Mentions, config.Mention{Namespaces: []string{namespace}, Group: "S" + strings.ReplaceAll(namespace, "-", "")})
		}
	})
	file, err := os.Open("../tests/testdata/outages/gke.jsonl.gz")
	require.NoError(t, err)
	defer file.Close()
	text, err := textfile.Open(file)
	require.NoError(t, err)
	log, err := io.ReadAll(text)
	require.NoError(t, err)
	for entry := range bytes.Lines(bytes.ReplaceAll(log, []byte("2026-12-25T16:"), []byte("2026-03-03T02:"))) {
		parsed, err := gkelog.Parse(entry)
		require.NoError(t, err)
		for _, f := range parsed.Facts {
			w.arrive(f, f.At.Sub(start).Truncate(second)+second)
		}
	}
	cluster := fact.Cluster{Project: "acme-prod", Location: "asia-northeast3", Name: "prod"}
	require.NoError(t, w.activities.Store.UpdateFeed(t.Context(), cluster, func(f *projection.Feed) { f.Trust(start.Add(34 * minute)) }))
	w.playUntil(time.Hour)

	heard := map[string]string{}
	for _, news := range w.heard() {
		group, what, _ := strings.Cut(news, " ")
		heard[group] = strings.TrimSpace(heard[group] + " " + what)
	}
	const once = "out back"
	assert.Equal(t, map[string]string{
		"Spayments": "out back out back", "Scheckout": once, "Sledger": once, "Sml": once, "Sauth": once,
		"Smail": once, "Smedia": once, "Scoord": once, "Skubesystem": once,
	}, heard)
	w.incidentMessage()
}
