package tests

import (
	"flag"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/dev/pagerstandin"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/worker"
	"github.com/nodefall/nodefall/workflows"
)

var record = flag.String("record", "", "record workflow histories into this new `folder` of testdata/histories")

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func newReplayer() sdkworker.WorkflowReplayer {
	replayer := sdkworker.NewWorkflowReplayer()
	worker.RegisterWorkflows(replayer)
	return replayer
}

func TestSavedHistoriesReplay(t *testing.T) {
	files, err := filepath.Glob("testdata/histories/*/*.json")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(files), len(stories))
	for _, file := range files {
		assert.NoError(t, newReplayer().ReplayWorkflowHistoryFromJSONFile(quiet, file), file)
	}
}

// stories play one history each, and return its workflow's ID.
var stories = map[string]func(*rig, *scene) string{
	"plain": func(r *rig, i *scene) string {
		i.preempt()
		r.awaitMessage(2, episode.Provisional)
		i.recover()
		return r.awaitMessage(2, episode.Settled).ID
	},
	"late-projection": func(r *rig, i *scene) string {
		projection := i.Take()
		r.publish(only(projection, "binding.create"))
		i.preempt()
		r.awaitMessage(2, episode.Pending)
		r.publish(projection)
		r.awaitMessage(2, episode.Provisional)
		i.recover()
		return r.awaitMessage(2, episode.Settled).ID
	},
	"ambiguous-post": func(r *rig, i *scene) string {
		r.slack.SetHistoryLag(1500 * time.Millisecond)
		r.slack.Script("chat.postMessage", slackstandin.StoreThenCut())
		i.preempt()
		i.recover()
		return r.awaitMessage(2, episode.Settled).ID
	},
	"duplicate": func(r *rig, i *scene) string {
		r.slack.SetHistoryLag(time.Hour)
		r.slack.Script("chat.postMessage", slackstandin.StoreThenCut())
		r.slack.Script("chat.update", slackstandin.RateLimited(second))
		i.preempt()
		r.eventually(func(t *assert.CollectT) { assert.Len(t, r.messages(), 2) })
		r.slack.SetHistoryLag(0)
		i.recover()
		return r.awaitMessage(2, episode.Settled).ID
	},
	"incident": func(r *rig, i *scene) string {
		r.slack.SetThreadRefusal("restricted_action_thread_locked")
		return playOutage(r, i)
	},
	"paging": func(r *rig, i *scene) string {
		r.pagerDuty.Script(pagerstandin.Fault{Status: http.StatusServiceUnavailable})
		i.fall()
		r.awaitAlert(r.pagerDuty, isOpen)
		id := r.awaitNotifications(1)
		for _, signal := range []string{workflows.SignalMute, workflows.SignalUnmute, workflows.SignalAcknowledge} {
			require.NoError(r.tb, r.temporal.Client.SignalWorkflow(r.tb.Context(), id, "", signal, activities.Request{Pattern: "pay/*"}))
		}
		r.awaitAlert(r.pagerDuty, isAcknowledged)
		i.rise()
		r.awaitAlert(r.pagerDuty, isResolved)
		return id
	},
	"dips": func(r *rig, i *scene) string {
		i.preempt()
		r.awaitMessage(2, episode.Provisional)
		i.recover()
		r.awaitMessage(2, episode.Settled)
		return follow.WorkflowID(i.ID)
	},
	"recorrelation": func(r *rig, i *scene) string {
		i.preempt()
		i.recover()
		id := r.awaitMessage(2, episode.Settled).ID
		r.awaitClosed(id)
		r.run(r.tb, "recorrelate", id)
		i.lateBinding()
		return r.awaitMessage(3, episode.Settled).ID
	},
	"resolve": func(r *rig, i *scene) string {
		projection := i.Take()
		i.lost.Preempt(10 * second)
		parsed, err := gkelog.Parse(i.Take()[0])
		require.NoError(r.tb, err)
		// Only earlier releases start this workflow.
		options := client.StartWorkflowOptions{ID: "resolve/" + r.name, TaskQueue: r.name}
		_, err = r.temporal.Client.ExecuteWorkflow(r.tb.Context(), options, "Resolve", workflows.ResolveInput{Loss: parsed.Facts[0], Wait: patience})
		require.NoError(r.tb, err)
		r.publish(projection)
		r.awaitMessage(2, episode.Provisional)
		return options.ID
	},
	"silence": func(r *rig, i *scene) string {
		r.serve("worker", "--silence-after", "2s")
		i.send()
		r.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, r.messages()) })
		id := r.awaitWorkflow("Silence")
		i.recover()
		return id
	},
}

// playOutage has the service fall below half for over a minute, recover, and be worked out again.
func playOutage(r *rig, i *scene) string {
	i.fall()
	id := r.awaitNotifications(1)
	r.run(r.tb, "recorrelate", id)
	i.rise()
	r.eventually(func(t *assert.CollectT) { assert.Len(t, r.mentionsOf("S0SHOP"), 2) })
	return id
}

func (r *rig) awaitWorkflow(kind string) (id string) {
	r.eventually(func(t *assert.CollectT) {
		found, err := r.temporal.Client.ListWorkflow(r.tb.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: "WorkflowType = '" + kind + "' AND TaskQueue = '" + r.name + "'",
		})
		require.NoError(t, err)
		require.NotEmpty(t, found.GetExecutions())
		id = found.GetExecutions()[0].GetExecution().GetWorkflowId()
	})
	return id
}

// serveStory starts nodefall with the settings that a story needs, and returns its scene.
func (r *rig) serveStory(name string) *scene {
	r.set("NODEFALL_GRACE=2s")
	i := r.scene()
	switch name {
	case "duplicate":
		r.set("NODEFALL_SLACK_HISTORY_LAG=100ms") // The watch for duplicates lasts 60 of these.
		r.ruleOutIncidents()
	case "incident", "dips", "paging":
		r.set("NODEFALL_QUIET_PERIOD=1s")
		i = r.recentScene()
	}
	if name != "paging" {
		r.serve("serve")
		return i
	}
	r.pageEveryOutage(shopOwner)
	i.settle(r.serve("serve"))
	return i
}

// TestStories checks that a history made by today's code replays, and with -record saves it.
func TestStories(t *testing.T) {
	t.Parallel()
	for name, play := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, parts{})
			id := play(r, r.serveStory(name))
			r.awaitClosed(id)
			r.checkHistory(name, id)
		})
	}
}

var makeRecordFolder = sync.OnceValues(func() (string, error) {
	folder := filepath.Join("testdata/histories", *record)
	return folder, os.Mkdir(folder, 0o755)
})

// checkHistory replays a closed workflow's history, and with -record saves it under the name.
func (r *rig) checkHistory(name, workflowID string) {
	history := r.history(workflowID, "")
	require.NoError(r.tb, newReplayer().ReplayWorkflowHistory(quiet, history))
	if *record == "" {
		return
	}
	folder, err := makeRecordFolder()
	require.NoError(r.tb, err, "saved histories are never recorded over: choose a new name")
	host, err := os.Hostname()
	require.NoError(r.tb, err)
	saved, err := temporalproto.CustomJSONMarshalOptions{Indent: " "}.Marshal(history)
	require.NoError(r.tb, err)
	saved = regexp.MustCompile(`([@"])`+regexp.QuoteMeta(host)+`([@:"])`).ReplaceAll(saved, []byte("${1}recorder$2"))
	require.NoError(r.tb, os.WriteFile(filepath.Join(folder, name+".json"), saved, 0o644))
}
