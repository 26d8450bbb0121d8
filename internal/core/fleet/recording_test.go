package fleet_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const karpenterRecording = "../../../tests/testdata/karpenter/"

// karpenterHours counts without nodefall's parser: from the raw creates, and the recording's own list of when Nodes went.
func karpenterHours(t *testing.T, end time.Time) (hours map[fleet.Capacity]float64, nodes int) {
	data, err := os.ReadFile(karpenterRecording + "truth.json")
	require.NoError(t, err)
	var truth struct {
		Drains []struct {
			Node   string
			GoneAt time.Time
		}
	}
	require.NoError(t, json.Unmarshal(data, &truth))
	gone := map[string]time.Time{}
	for _, drain := range truth.Drains {
		gone[drain.Node] = drain.GoneAt
	}

	file, err := os.Open(karpenterRecording + "audit.jsonl.gz")
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	capacities := map[string]fleet.Capacity{"spot": fleet.Spot, "on-demand": fleet.Standard}
	hours = map[fleet.Capacity]float64{}
	for decoder := json.NewDecoder(unzipped); decoder.More(); {
		var event struct {
			Verb           string
			StageTimestamp time.Time
			ObjectRef      struct{ Resource, Name string }
			ResponseObject struct {
				Metadata struct{ Labels map[string]string }
			}
		}
		require.NoError(t, decoder.Decode(&event))
		if event.Verb == "create" && event.ObjectRef.Resource == "nodes" {
			capacity := capacities[event.ResponseObject.Metadata.Labels["karpenter.sh/capacity-type"]]
			hours[capacity] += projection.Sooner(end, gone[event.ObjectRef.Name]).Sub(event.StageTimestamp).Hours()
			nodes++
		}
	}
	return hours, nodes
}

func TestTheHoursOfARecordedKarpenterCluster(t *testing.T) {
	input := replay.Input{Paths: []string{karpenterRecording + "audit.jsonl.gz"}, Snapshot: karpenterRecording + "snapshot-after.json.gz", Warnings: io.Discard}
	options := config.Defaults().ReplayOptions()
	options.Cluster = "prod"
	export, err := replay.Load(t.Context(), options, input)
	require.NoError(t, err)
	feeds, err := export.Feeds(t.Context())
	require.NoError(t, err)
	require.Len(t, feeds, 1)
	usage, err := fleet.Measure(t.Context(), export, &feeds[0], projection.Interval{To: projection.Forever})
	require.NoError(t, err)

	want, nodes := karpenterHours(t, feeds[0].Newest)
	got := map[fleet.Capacity]float64{}
	for group, hours := range usage.Hours {
		got[group.Capacity] += hours
	}
	assert.InDeltaMapValues(t, want, got, (5 * time.Second).Hours())
	timed := 0
	for _, count := range usage.Starts {
		timed += count
	}
	assert.Equal(t, nodes, timed+usage.Untimed)
	assert.Greater(t, timed, usage.Untimed)
}
