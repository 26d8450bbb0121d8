//go:build slow

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/simulate/steady"
)

// BenchmarkReplayDays compares the CPU time of thirty days of one steady cluster with that of its first day.
func BenchmarkReplayDays(b *testing.B) {
	const days = 30
	nodes := 60 * *scale
	for _, c := range []struct {
		name    string
		options steady.Options
	}{
		{"preemptions", steady.Options{Nodes: nodes}},
		{"no-statuses", steady.Options{Nodes: nodes, NoStatuses: true}},
		{"drains", steady.Options{Nodes: nodes, Drains: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := &rig{tb: b, dir: b.TempDir()}
			cluster := steady.New(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), c.options)
			flags := []string{"--cluster", cluster.ID.String(), "--snapshot", r.write("snapshot.json", cluster.Snapshot())}
			flags = append(flags, "--snapshot-at", cluster.Origin.Format(time.RFC3339))
			cluster.Take()
			var paths []string
			for day := range days {
				paths = append(paths, r.write(fmt.Sprintf("day-%02d.jsonl", day), bytes.Join(cluster.Day(), []byte("\n"))))
			}
			one := replayCost(b, r, 9, steady.LossesPerDay, slices.Concat(paths[:1], flags))
			month := replayCost(b, r, 3, days*steady.LossesPerDay, slices.Concat(paths, flags))
			report(b, map[string]float64{"day-cpu-s": one, "month-cpu-s": month, "x-day": month / one})
		})
	}
}

// BenchmarkReplayRepeats compares the CPU time of something that happens again and again with that of a quarter as many.
func BenchmarkReplayRepeats(b *testing.B) {
	for _, c := range []struct {
		name  string
		times int
		play  func(c *simulate.Cluster, times int) (episodes int)
	}{
		{"node-name", 500, func(c *simulate.Cluster, times int) int { steady.LoseOneName(c, times, false); return times }},
		{"in-place", 500, func(c *simulate.Cluster, times int) int { steady.LoseOneName(c, times, true); return times }},
		{"finalizer", 4320, func(c *simulate.Cluster, times int) int { steady.HoldOnePod(c, times); return 1 }},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := &rig{tb: b, dir: b.TempDir()}
			cost := func(times int) float64 {
				cluster := simulate.New("prod", time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
				episodes := c.play(cluster, times**scale)
				return replayCost(b, r, 3, episodes, []string{r.write("logs.jsonl", bytes.Join(cluster.Take(), []byte("\n")))})
			}
			few, many := cost(c.times), cost(4*c.times)
			report(b, map[string]float64{"cpu-s": few, "fourfold-cpu-s": many, "x-quarter": many / few})
		})
	}
}

// replayCost is the median CPU time of a replay, in seconds.
func replayCost(b *testing.B, r *rig, runs, episodes int, args []string) float64 {
	var seconds []float64
	var output []byte
	for range runs {
		cmd := r.command(append([]string{"replay", "-o", "json"}, args...)...)
		var err error
		output, err = cmd.Output()
		require.NoError(b, err)
		seconds = append(seconds, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	}
	var result replay.Result
	require.NoError(b, json.Unmarshal(output, &result))
	assert.Len(b, result.Episodes, episodes)
	assert.NotEmpty(b, result.Dips)
	slices.Sort(seconds)
	return seconds[runs/2]
}
