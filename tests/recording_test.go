package tests

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/text/textfile"
)

const recordedSnapshot = "testdata/recording/snapshot.json.gz"

// truth is what the API server's own Pod list showed at each preemption.
type truth struct {
	SnapshotAt  time.Time
	Canary      string
	ForeignVMs  []string
	Preemptions []preemption
}

type victim struct{ UID, Name, Workload, Class string }

type preemption struct {
	Node, NodeUID string
	At            time.Time
	Victims       []victim
	Either        []string
	Ready         map[string]int
}

func readTruth(tb testing.TB) (t truth) {
	data, err := os.ReadFile("testdata/recording/truth.json")
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(data, &t))
	return t
}

func readLines(tb testing.TB, path string) [][]byte {
	file, err := os.Open(path)
	require.NoError(tb, err)
	defer file.Close()
	text, err := textfile.Open(file)
	require.NoError(tb, err)
	data, err := io.ReadAll(text)
	require.NoError(tb, err)
	return bytes.Split(bytes.TrimSpace(data), []byte("\n"))
}

func recording(tb testing.TB) [][]byte { return readLines(tb, "testdata/recording/gke.jsonl.gz") }

func shuffled(entries [][]byte, seed uint64) [][]byte {
	entries = slices.Clone(entries)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	return entries
}

// only keeps the entries that hold any of the texts.
func only(entries [][]byte, texts ...string) [][]byte {
	return slices.DeleteFunc(slices.Clone(entries), func(entry []byte) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(entry, []byte(text)) })
	})
}

func replayed(tb testing.TB, settings *config.Settings, entries [][]byte, input replay.Input) *replay.Result {
	tb.Helper()
	input.Paths, input.Stdin, input.Warnings = []string{"-"}, bytes.NewReader(bytes.Join(entries, []byte("\n"))), io.Discard
	export, err := replay.Load(tb.Context(), settings.ReplayOptions(), input)
	require.NoError(tb, err)
	result, err := export.Result(tb.Context())
	require.NoError(tb, err)
	return result
}

// score compares named Pods with the truth.
type score struct{ found, missed, wrong int }

func (t truth) find(tb testing.TB, loss episode.Loss) preemption {
	i := slices.IndexFunc(t.Preemptions, func(p preemption) bool { return p.Node == loss.Node && p.At.Equal(loss.At) })
	require.GreaterOrEqual(tb, i, 0, "no preemption of %s at %s", loss.Node, loss.At)
	return t.Preemptions[i]
}

func (t truth) score(tb testing.TB, episodes []episode.Episode, impact episode.Impact) (s score) {
	for _, e := range episodes {
		for _, loss := range e.Losses {
			if loss.Impact != impact {
				continue
			}
			p, found := t.find(tb, loss), 0
			for _, pod := range loss.Pods {
				if slices.ContainsFunc(p.Victims, func(v victim) bool { return v.UID == pod.UID }) {
					found++
				} else if !slices.Contains(p.Either, pod.UID) {
					s.wrong++
				}
			}
			s.found, s.missed = s.found+found, s.missed+len(p.Victims)-found
		}
	}
	return s
}

func TestReplayNamesEveryVictimAndNoOtherPod(t *testing.T) {
	truth, entries := readTruth(t), recording(t)
	result := replayed(t, config.Defaults(), entries, replay.Input{})
	require.Len(t, result.Episodes, 5)
	assert.Equal(t, score{found: 421}, truth.score(t, result.Episodes, episode.Settled))
	assert.Equal(t, map[fact.Reason]int{fact.NotAClusterVM: len(truth.ForeignVMs)}, result.Skipped)
	for _, e := range result.Episodes {
		for _, loss := range e.Losses {
			p := truth.find(t, loss)
			assert.Equal(t, p.NodeUID, loss.NodeUID)
			for _, v := range p.Victims {
				assert.True(t, slices.ContainsFunc(loss.Pods, func(pod episode.Pod) bool {
					return pod.UID == v.UID && string(pod.Class) == v.Class && pod.Namespace+"/"+pod.Workload == v.Workload
				}), "class and workload of %s", v.Name)
			}
		}
	}
	for seed := range uint64(3) {
		again := replayed(t, config.Defaults(), shuffled(append(entries[:2000:2000], entries...), seed), replay.Input{})
		assert.Equal(t, result.Episodes, again.Episodes, "seed %d", seed)
	}
}

func TestReplayReadsTheAPIServersOwnLog(t *testing.T) {
	settings := config.Defaults()
	settings.Cluster = "storefront"
	entries := append(readLines(t, "testdata/recording/audit.jsonl.gz"), only(recording(t), "compute.instances.preempted")...)
	result := replayed(t, settings, entries, replay.Input{})
	require.Len(t, result.Episodes, 5)
	assert.Equal(t, score{found: 421}, readTruth(t).score(t, result.Episodes, episode.Settled))
}

func TestALogThatStartsLateIsUnknownUntilItHasASnapshot(t *testing.T) {
	truth := readTruth(t)
	oldNodes := map[string]bool{}
	cut := slices.DeleteFunc(recording(t), func(line []byte) bool {
		var entry struct {
			Timestamp    time.Time
			ProtoPayload struct {
				Response struct{ Metadata struct{ UID string } }
			}
		}
		require.NoError(t, json.Unmarshal(line, &entry))
		early := entry.Timestamp.Before(truth.SnapshotAt)
		if early && bytes.Contains(line, []byte("nodes.create")) {
			oldNodes[entry.ProtoPayload.Response.Metadata.UID] = true
		}
		return early
	})

	blind := replayed(t, config.Defaults(), cut, replay.Input{})
	for _, e := range blind.Episodes {
		for _, loss := range e.Losses {
			assert.Equal(t, oldNodes[truth.find(t, loss).NodeUID], loss.Impact == episode.Unknown, "%s at %s", loss.Node, loss.At)
		}
		assert.False(t, e.Workloads[0].Complete)
	}
	assert.Zero(t, truth.score(t, blind.Episodes, episode.Settled).missed)
	assert.Zero(t, truth.score(t, blind.Episodes, episode.Unknown).wrong)

	seeded := replayed(t, config.Defaults(), cut, replay.Input{Snapshot: recordedSnapshot, SnapshotAt: truth.SnapshotAt})
	assert.Equal(t, score{found: 421}, truth.score(t, seeded.Episodes, episode.Settled))
	whole := replayed(t, config.Defaults(), recording(t), replay.Input{Snapshot: recordedSnapshot, SnapshotAt: truth.SnapshotAt})
	assert.Equal(t, score{found: 421}, truth.score(t, whole.Episodes, episode.Settled))
	for i, e := range seeded.Episodes {
		assert.Equal(t, whole.Episodes[i].Workloads, e.Workloads)
		assert.True(t, e.Workloads[0].Complete)
	}
}

func TestAThinFeedStillWorksAndSaysSo(t *testing.T) {
	fourKinds := []string{"pods.binding.create", "pods.delete", "nodes.create", "nodes.delete", "instances.preempted"}
	for name, c := range map[string]struct {
		methods []string
		want    score
		caveats []episode.Caveat
	}{
		"no status patches": {append(fourKinds, "pods.create", "pods.eviction"), score{421, 0, 37}, []episode.Caveat{episode.NoStatusPatches}},
		"four kinds":        {fourKinds, score{399, 22, 35}, []episode.Caveat{episode.NoStatusPatches, episode.NoPodCreates}},
	} {
		t.Run(name, func(t *testing.T) {
			result := replayed(t, config.Defaults(), only(recording(t), c.methods...), replay.Input{})
			assert.Equal(t, c.want, readTruth(t).score(t, result.Episodes, episode.Settled))
			var text strings.Builder
			require.NoError(t, result.WriteText(&text))
			assert.Contains(t, text.String(), "Less exact")
			for _, e := range result.Episodes {
				assert.Equal(t, c.caveats, e.Caveats)
				assert.False(t, slices.ContainsFunc(e.Workloads, func(r workload.Row) bool { return r.Service != nil && r.State == workload.Ready }))
			}
		})
	}
}

func TestWorkloadVerdictsMatchTheRecording(t *testing.T) {
	truth, paymentsHit := readTruth(t), 0
	for _, e := range replayed(t, config.Defaults(), recording(t), replay.Input{}).Episodes {
		victims, either, whileReady := map[string]map[string]bool{}, 0, false
		for _, loss := range e.Losses {
			p := truth.find(t, loss)
			either += len(p.Either)
			for _, v := range p.Victims {
				if victims[v.Workload] == nil {
					victims[v.Workload] = map[string]bool{}
				}
				victims[v.Workload][v.UID] = true
			}
			whileReady = whileReady || p.Ready["payments/api"] > 0
		}
		for _, row := range e.Workloads {
			want := len(victims[row.QualifiedName()])
			assert.GreaterOrEqual(t, row.Lost, want, row.Name)
			either -= row.Lost - want
			delete(victims, row.QualifiedName())
		}
		assert.Empty(t, victims, "workloads without a row")
		assert.GreaterOrEqual(t, either, 0, "Pods counted that were neither victims nor in doubt")
		if worst := e.Workloads[0]; whileReady {
			paymentsHit++
			assert.Equal(t, "payments/api", worst.QualifiedName())
			assert.Equal(t, []int{2, 0}, []int{worst.Before, worst.Fewest})
			assert.GreaterOrEqual(t, *worst.RecoverySeconds, 18)
		}
	}
	assert.Equal(t, 3, paymentsHit)
}
