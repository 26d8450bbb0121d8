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
			flags := []string{"-o", "json", "--cluster", cluster.ID.String(), "--snapshot", r.write("snapshot.json", cluster.Snapshot())}
			flags = append(flags, "--snapshot-at", cluster.Origin.Format(time.RFC3339))
			cluster.Take()
			var paths []string
			for day := range days {
				paths = append(paths, r.write(fmt.Sprintf("day-%02d.jsonl", day), bytes.Join(cluster.Day(), []byte("\n"))))
			}
			one, month := replayCost(b, r, 9, paths[:1], flags), replayCost(b, r, 3, paths, flags)
			report(b, map[string]float64{"day-cpu-s": one, "month-cpu-s": month, "x-day": month / one})
		})
	}
}

// replayCost is the median CPU time, in seconds, of replaying some days.
func replayCost(b *testing.B, r *rig, runs int, days, flags []string) float64 {
	var seconds []float64
	var output []byte
	for range runs {
		cmd := r.command(slices.Concat([]string{"replay"}, days, flags)...)
		var err error
		output, err = cmd.Output()
		require.NoError(b, err)
		seconds = append(seconds, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	}
	var result replay.Result
	require.NoError(b, json.Unmarshal(output, &result))
	assert.Len(b, result.Episodes, len(days)*steady.LossesPerDay)
	assert.NotEmpty(b, result.Dips)
	slices.Sort(seconds)
	return seconds[runs/2]
}
