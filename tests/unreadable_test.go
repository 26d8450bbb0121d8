//go:build slow

package tests

import (
	"database/sql"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

// execute changes the rig's SQLite file behind nodefall's back.
func (r *rig) execute(statement string) {
	db, err := sql.Open("sqlite", r.database()+"?_pragma=busy_timeout(10000)")
	require.NoError(r.tb, err)
	defer db.Close()
	_, err = db.Exec(statement)
	require.NoError(r.tb, err)
}

// changeAVictim preempts the scene's Node, and changes the record of one of its Pods before any worker has run.
func (r *rig) changeAVictim(assignment string) {
	starter, i := r.serve("starter"), r.scene()
	i.preempt()
	r.eventually(func(t *assert.CollectT) {
		assert.Positive(t, starter.metric(t, "nodefall_store_writes_total", `collection="routes"`))
	})
	require.NoError(r.tb, starter.cmd.Process.Signal(syscall.SIGTERM))
	<-starter.Exited()
	r.execute(`UPDATE documents SET ` + assignment + ` WHERE id = (SELECT min(id) FROM documents WHERE collection = 'pods' AND node LIKE '%/` + i.lost.Name + `')`)
}

func TestAnUnreadablePodIsPostedCountedAndRepaired(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{temporal: testbed.Temporal(t)})
	r.changeAVictim("body = 'damaged'")
	worker := r.serve("worker")
	e := r.awaitEpisode(func(t *assert.CollectT, e listing.Item) {
		assert.Equal(t, episode.Unknown, e.Impact())
		require.NotEmpty(t, r.messages())
		assert.Contains(t, strings.ToLower(r.messages()[0].Text), "at least")
	})
	assert.Positive(t, worker.metric(t, "nodefall_unreadable_records_total", `collection="pods"`))
	assert.Contains(t, worker.logged(), "a record cannot be read")

	r.execute(`UPDATE documents SET body = '{}' WHERE collection IN ('episodes', 'losses', 'dips')`)
	assert.Contains(t, string(r.run(t, "repair")), "They are replaced")
	r.eventually(func(t *assert.CollectT) { assert.Contains(t, string(r.run(t, "repair", "--dry-run")), "Damaged: 0") })
	r.awaitEpisode(func(t *assert.CollectT, again listing.Item) {
		assert.Equal(t, e.Losses, again.Losses)
		assert.Equal(t, e.Caveats, again.Caveats)
	})
}

func TestAnActivityThatKeepsFailingIsCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{temporal: testbed.Temporal(t)})
	r.changeAVictim("format = 99")
	worker := r.serve("worker")
	r.eventually(func(t *assert.CollectT) {
		assert.Positive(t, worker.metric(t, "nodefall_failing_activity_attempts_total", `activity="CorrelateEpisode"`))
	})
}

func TestAProcessIsNotReadyWhileItsStoreTakesNoWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{temporal: testbed.Temporal(t)})
	p := r.serve("starter")
	r.execute(`CREATE TRIGGER full_on_insert BEFORE INSERT ON documents BEGIN SELECT RAISE(ABORT, 'the disk is full'); END;
		CREATE TRIGGER full_on_update BEFORE UPDATE ON documents BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
	r.publish(recording(t)[:50])
	r.awaitStatus(p, "/readyz", http.StatusServiceUnavailable)
	r.awaitStatus(p, "/healthz", http.StatusOK)
	assert.Zero(t, p.metric(t, "nodefall_store_writable"))

	r.execute(`DROP TRIGGER full_on_insert; DROP TRIGGER full_on_update`)
	r.awaitStatus(p, "/readyz", http.StatusOK)
	assert.Positive(t, p.metric(t, "nodefall_store_writable"))
}
