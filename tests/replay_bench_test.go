//go:build slow

package tests

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/replay"
)

// BenchmarkReplay times replay against jq, which prints one field of each entry.
func BenchmarkReplay(b *testing.B) {
	b.Run("recorded", func(b *testing.B) { replayAgainstJQ(b, recording(b), 10**scale) })
	b.Run("full-size-pods", func(b *testing.B) { replayAgainstJQ(b, withFullSizePods(b, recording(b)), 3**scale) })
}

// replayAgainstJQ reports medians. The two take turns, so that a slow spell of the machine slows both.
func replayAgainstJQ(b *testing.B, entries [][]byte, projects int) {
	const pairs, episodesPerProject = 9, 5
	jq, err := exec.LookPath("jq")
	if err != nil {
		b.Skip("the baseline needs jq")
	}
	r := &rig{tb: b, dir: b.TempDir()}
	logs := append(bytes.Join(copies(entries, projects), []byte("\n")), '\n')
	path, inputMB := r.write("logs.jsonl", logs), float64(len(logs))/1e6
	var result replay.Result
	require.NoError(b, json.Unmarshal(r.run(b, "replay", path, "-o", "json"), &result))
	assert.Len(b, result.Episodes, episodesPerProject*projects)
	runtime.GC()

	samples := map[string][]float64{}
	for range pairs {
		ours := costOfRunning(b, r.command("replay", path, "-o", "json"))
		baseline := costOfRunning(b, exec.Command(jq, "-c", ".protoPayload.methodName", path))
		for unit, value := range map[string]float64{
			"s": ours.seconds, "cpu-s": ours.cpuSeconds, "peak-MB": ours.peakMB,
			"baseline-s": baseline.seconds, "baseline-cpu-s": baseline.cpuSeconds, "x-baseline": baseline.seconds / ours.seconds,
		} {
			samples[unit] = append(samples[unit], value)
		}
	}
	figures := map[string]float64{"input-MB": inputMB}
	for unit, values := range samples {
		slices.Sort(values)
		figures[unit] = values[pairs/2]
	}
	report(b, figures)
}

type runCost struct{ seconds, cpuSeconds, peakMB float64 }

func costOfRunning(b *testing.B, cmd *exec.Cmd) (cost runCost) {
	began := time.Now()
	require.NoError(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			require.NoError(b, err)
			cost.seconds = time.Since(began).Seconds()
			cost.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return cost
		case <-time.After(20 * time.Millisecond):
			cost.peakMB = max(cost.peakMB, peakMB(cmd.Process.Pid))
		}
	}
}
