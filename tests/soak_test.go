//go:build slow

package tests

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

var (
	soakFrom  = flag.Uint64("soak.from", 1, "first seed of the soak")
	soakSeeds = flag.Uint64("soak.seeds", 1, "how many seeds to soak")
)

// soakRounds is how many parts the recording is published in, with a mishap after each.
const soakRounds = 12

// soak is two starters and two workers, to which things happen at random.
type soak struct {
	*rig
	random    *rand.Rand
	link      *link
	halves    []string
	processes []*process
}

func TestSoak(t *testing.T) {
	t.Parallel()
	entries := recording(t)
	want := replayed(t, config.Defaults(), entries, replay.Input{})
	for seed := *soakFrom; seed < *soakFrom+*soakSeeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel() // Most of a run is the wait for a killed starter's entries to be redelivered.
			temporal := testbed.Temporal(t)
			s := &soak{random: rand.New(rand.NewPCG(seed, 1)), link: newLink(t, temporal.Address), halves: []string{"starter", "starter", "worker", "worker"}}
			s.rig = newRig(t, parts{temporal: temporal, temporalAddress: s.link.address, googlePubSub: true})
			s.slack.SetHistoryPageSize(1 + s.random.IntN(5))
			s.slack.SetHistoryLag(time.Duration(s.random.IntN(2000)) * time.Millisecond)
			s.slack.SetDropMetadata(s.random.IntN(4) == 0)
			for _, half := range s.halves {
				s.processes = append(s.processes, s.serve(half))
			}
			s.troubleSlack()
			redelivered := slices.Concat(entries, shuffled(entries, seed+1000)[:len(entries)/10])
			for part := range slices.Chunk(shuffled(redelivered, seed), len(redelivered)/soakRounds+1) {
				s.publish(part)
				s.mishap()
			}
			s.awaitAgreement(want)
			for _, e := range want.Episodes {
				require.NoError(t, newReplayer().ReplayWorkflowHistory(quiet, s.history(e.ID, "")), "a new worker could take %s over", e.ID)
			}
		})
	}
}

func (s *soak) troubleSlack() {
	faults := []slackstandin.Fault{
		slackstandin.StoreThenCut(), slackstandin.StoreThenError("fatal_error"), slackstandin.Status(500), slackstandin.Status(502).AfterStoring(),
		slackstandin.RateLimited(second), slackstandin.EmptyReply().AfterStoring(), slackstandin.Cut(), slackstandin.Error("not_in_channel"),
	}
	for _, method := range []string{post, post, update, readHistory} {
		s.slack.Script(method, faults[s.random.IntN(len(faults))])
	}
}

// mishap does one bad thing. It waits on what the processes do, and never on the clock.
func (s *soak) mishap() {
	n := s.random.IntN(len(s.processes))
	switch s.random.IntN(7) {
	case 0, 1:
		s.processes[n].Kill()
		s.processes[n] = s.serve(s.halves[n])
	case 2:
		require.NoError(s.tb, s.processes[n].Stop(patience))
		s.processes[n] = s.serve(s.halves[n])
	case 3:
		s.link.setDown(true)
		s.awaitStatus(s.processes[n], "/readyz", http.StatusServiceUnavailable)
		s.link.setDown(false)
		s.awaitStatus(s.processes[n], "/readyz", http.StatusOK)
	case 4:
		s.lockStore(func() { s.run(s.tb, "episodes") })
	case 5:
		s.troubleSlack()
	case 6:
		s.slack.Say(slackstandin.Channel, "anyone looking at this?")
		for _, e := range s.episodes(s.tb) {
			s.run(s.tb, "recorrelate", e.ShortID)
		}
	}
}

// lockStore holds SQLite's write lock, which stalls every writer.
func (s *soak) lockStore(meanwhile func()) {
	db, err := sql.Open("sqlite", s.database()+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	require.NoError(s.tb, err)
	defer db.Close()
	tx, err := db.Begin()
	require.NoError(s.tb, err)
	meanwhile()
	require.NoError(s.tb, tx.Rollback())
}
