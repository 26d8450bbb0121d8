package workflows_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/paging"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/workflows"
)

const (
	second, minute = time.Second, time.Minute

	post        = "chat.postMessage"
	update      = "chat.update"
	readHistory = "conversations.history"
)

// stage runs a workflow in virtual time, on the real activities, SQLite and the Slack stand-in.
// Its cluster loses a Node with two of shop/web's three Pods as the workflow starts.
type stage struct {
	testing.TB
	env        *testsuite.TestWorkflowEnvironment
	slack      *slackstandin.Server
	activities *activities.Activities
	id         string
	v1         bool
	// channel is the configured one.
	channel atomic.Value

	cluster     *simulate.Cluster
	lost, spare *simulate.Node
	web         *simulate.Workload
	latePods    int

	// beforeRequest runs before Slack sees a request, and aroundAttempt in place of each attempt of an activity.
	beforeRequest func(method string)
	aroundAttempt func(ctx context.Context, name string, attempt func(context.Context) (any, error)) (any, error)

	mu sync.Mutex
	// timeline has the summary of each activity and timer, in order.
	timeline []string
	// contexts holds each workflow's, for reading its details.
	contexts map[string]workflow.Context
}

// newEmptyStage has nothing in its cluster or its store.
func newEmptyStage(t testing.TB, settings *config.Settings) *stage {
	s := &stage{TB: t, env: newEnvironment(), slack: slackstandin.New(), beforeRequest: func(string) {}, contexts: map[string]workflow.Context{}}
	s.aroundAttempt = func(ctx context.Context, _ string, attempt func(context.Context) (any, error)) (any, error) {
		return attempt(ctx)
	}
	s.channel.Store(slackstandin.Channel)
	s.slack.SetClock(s.env.Now)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.beforeRequest(strings.TrimPrefix(r.URL.Path, "/api/"))
		s.slack.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.activities = s.newActivities(settings, server.URL+"/api/")
	s.env.RegisterActivity(s.activities)
	s.env.SetWorkerOptions(worker.Options{
		Interceptors:             []interceptor.WorkerInterceptor{&observer{stage: s}},
		DeadlockDetectionTimeout: starved,
	})
	s.cluster = simulate.New("prod", start)
	return s
}

func newStage(t *testing.T) *stage {
	settings := config.Defaults()
	require.NoError(t, settings.PulseGap.Set("1d")) // The feed is silent for most of a test, and must not count as stalled.
	s := newEmptyStage(t, settings)
	s.web = s.cluster.Workload(fact.Deployment, "shop", "web")
	s.lost, s.spare = s.cluster.Node("gke-prod-1", "a", -100*second), s.cluster.Node("gke-prod-2", "b", -100*second)
	for _, node := range []*simulate.Node{s.lost, s.lost, s.spare} {
		s.web.Run(node, -90*second)
	}
	s.cluster.Pulses(-100*second, 0)
	s.lost.Preempt(0)
	s.id = s.store()[0].Workflow
	require.NoError(t, s.activities.Store.UpdateFeed(t.Context(), s.cluster.ID, func(f *projection.Feed) { f.Trust(start.Add(-minute)) }))
	s.env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: s.id})
	return s
}

func (s *stage) newActivities(settings *config.Settings, slackURL string) *activities.Activities {
	settings.SlackChannel = slackstandin.Channel
	settings.Store = store.SQLiteFile(filepath.Join(s.TempDir(), "store.db"))

	ingestOptions, deliveryOptions := settings.IngestOptions(), settings.DeliveryOptions()
	ingestOptions.Now, deliveryOptions.Now = s.now, s.now
	deliveryOptions.Channel = func(fact.Cluster) string { return s.channel.Load().(string) }
	db := s.openStore(settings)
	log, m := slog.New(slog.DiscardHandler), metrics.New()
	return &activities.Activities{
		Store: db, Projector: ingest.Projector{Store: db, Options: ingestOptions}, Now: s.now, Log: log, Metrics: m,
		Pager: paging.Sender{Store: db, Receivers: settings.OpenReceivers(), Renderer: settings.Renderer(), Now: s.now, Log: log, Observe: m.ReceiverCall},
		Rules: settings.Rules(), Policy: settings.AlarmPolicy(), Renderer: settings.Renderer(), QuietPeriod: settings.QuietPeriod.Get(),
		ReportOptions: settings.ReportOptions(),
		Wake:          func(context.Context, []ingest.Wake) error { return nil }, // The workflow is alone.
		Sender: &delivery.Sender{
			Options: deliveryOptions, Store: db, Log: log, FirstPost: func(float64) {},
			Slack: slack.New(slack.Options{APIURL: slackURL, Token: slackstandin.Token}),
		},
	}
}

// openStore reads through a cache, as a service does on Firestore.
func (s *stage) openStore(settings *config.Settings) *store.Store {
	options := settings.StoreOptions()
	options.Now, options.BilledByRead = s.now, true
	db, err := store.Open(s.Context(), options)
	require.NoError(s, err)
	s.Cleanup(func() { db.Close() })
	db.CacheReads()
	return db
}

func (s *stage) now() time.Time { return s.env.Now() }

// onBothPaths runs a test on today's workflow, and on the path that finishes those of history v1.
func onBothPaths(t *testing.T, test func(*stage)) {
	t.Parallel()
	t.Run("steps", func(t *testing.T) { test(newStage(t)) })
	t.Run("v1", func(t *testing.T) {
		s := newStage(t)
		s.v1 = true
		s.env.OnGetVersion("delivery-steps", workflow.DefaultVersion, 1).Return(workflow.DefaultVersion)
		test(s)
	})
}

// takeFacts parses the log entries that the cluster has written since the last call.
func (s *stage) takeFacts() (facts []fact.Fact) {
	for _, entry := range s.cluster.Take() {
		parsed, err := gkelog.Parse(entry)
		require.NoError(s, err)
		facts = append(facts, parsed.Facts...)
	}
	return facts
}

func (s *stage) store() (wakes []ingest.Wake) {
	results, err := s.activities.Projector.Apply(s.Context(), s.takeFacts())
	require.NoError(s, err)
	for _, result := range results {
		wakes = append(wakes, result.Wakes...)
	}
	return wakes
}

func (s *stage) send() {
	s.store()
	s.env.SignalWorkflow(workflows.SignalNodes, []string{s.lost.Name})
}

// at does something so long after the start, and fails the test if the workflow has ended by then.
func (s *stage) at(offset time.Duration, do func()) {
	reached := false
	s.Cleanup(func() { assert.True(s, reached, "the workflow ended before %s", offset) })
	s.env.RegisterDelayedCallback(func() {
		reached = true
		do()
	}, offset)
}

// addLatePod tells of one more Pod that was on the lost Node, which revises the message.
func (s *stage) addLatePod() {
	s.latePods++
	s.cluster.Workload("Job", "batch", fmt.Sprint("late-", s.latePods)).Create(-5*second).Bind(s.lost, -4*second)
	s.send()
}

// recoverAfter brings the service back so long after the loss, and settles the episode.
func (s *stage) recoverAfter(took time.Duration) func() {
	return func() {
		s.web.Run(s.spare, took)
		s.web.Run(s.spare, took)
		s.cluster.Pulses(50*second, 70*second)
		s.send()
	}
}

// play runs the episode's workflow to its end.
func (s *stage) play() workflows.EpisodeState {
	s.env.ExecuteWorkflow(workflows.Episode, workflows.EpisodeInput{
		Grace: minute, Watch: 5 * minute, Carried: &workflows.EpisodeState{Nodes: []string{s.lost.Name}, LastSignal: start},
	})
	var state workflows.EpisodeState
	require.NoError(s, s.env.GetWorkflowResult(&state))
	return state
}

func (s *stage) details() string { return s.detailsOf(s.id) }

func (s *stage) detailsOf(id string) string { return workflow.GetCurrentDetails(s.contexts[id]) }

func (s *stage) entry() *outbox.Entry {
	entries, err := s.activities.Store.Outbox(s.Context(), s.id)
	require.NoError(s, err)
	return new(entries[s.id])
}

// ours returns our top-level messages in the configured channel.
func (s *stage) ours() []slackstandin.Message {
	return slices.DeleteFunc(s.slack.Messages(s.channel.Load().(string)), func(m slackstandin.Message) bool { return m.BotID != slackstandin.BotID })
}

// requireOneTrueMessage checks that the channel has one message, and that it says what the stored episode does.
func (s *stage) requireOneTrueMessage() slackstandin.Message {
	s.Helper()
	require.Len(s, s.ours(), 1)
	e, _, err := s.activities.Store.Episode(s.Context(), s.id)
	require.NoError(s, err)
	want := s.activities.Renderer.Draft(e, message.Related{}).Post
	posted, entry := s.ours()[0], s.entry()
	assert.Equal(s, want.Text+" ["+e.ShortID+"]", posted.Text)
	assert.Contains(s, posted.Plain(), fmt.Sprint(2+s.latePods, " Pods hit"))
	assert.Equal(s, posted.TS, entry.Post.TS)
	assert.Equal(s, outbox.Delivered, entry.Status().State)
	return posted
}

// callTimes says when Slack got each call to a method.
func (s *stage) callTimes(method string) (times []time.Duration) {
	for _, call := range s.slack.CallsTo(method) {
		times = append(times, call.Time.Sub(start))
	}
	return times
}

// applied counts the calls to a method that took effect.
func (s *stage) applied(method string) int {
	return len(slices.DeleteFunc(s.slack.CallsTo(method), func(c slackstandin.Call) bool { return !c.Applied }))
}

// deliveryTimeline leaves out correlating and its timers.
func (s *stage) deliveryTimeline() []string {
	return slices.DeleteFunc(slices.Clone(s.timeline), func(summary string) bool {
		return slices.ContainsFunc([]string{"Work ", "Word ", "Look at the dips", "Wait for a signal", "Let more", "Check what"},
			func(prefix string) bool { return strings.HasPrefix(summary, prefix) })
	})
}

func (s *stage) note(summary string) {
	assert.NotEmpty(s, summary, "every activity and timer has a summary")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timeline = append(s.timeline, summary)
}

// observer connects a stage to the SDK's interceptors.
type observer struct {
	interceptor.WorkerInterceptorBase
	*stage
}

func (o *observer) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &attemptObserver{interceptor.ActivityInboundInterceptorBase{Next: next}, o.stage}
}

func (o *observer) InterceptWorkflow(ctx workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	o.contexts[workflow.GetInfo(ctx).WorkflowExecution.ID] = ctx
	return &workflowObserver{interceptor.WorkflowInboundInterceptorBase{Next: next}, o.stage}
}

type attemptObserver struct {
	interceptor.ActivityInboundInterceptorBase
	stage *stage
}

func (o *attemptObserver) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	return o.stage.aroundAttempt(ctx, activity.GetInfo(ctx).ActivityType.Name, func(ctx context.Context) (any, error) { return o.Next.ExecuteActivity(ctx, in) })
}

type workflowObserver struct {
	interceptor.WorkflowInboundInterceptorBase
	stage *stage
}

func (o *workflowObserver) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return o.Next.Init(&commandObserver{interceptor.WorkflowOutboundInterceptorBase{Next: next}, o.stage})
}

type commandObserver struct {
	interceptor.WorkflowOutboundInterceptorBase
	stage *stage
}

func (o *commandObserver) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	options := workflow.GetActivityOptions(ctx)
	o.stage.note(options.Summary)
	// Where the server retries for ever, the test environment would stop after ten attempts.
	policy := *options.RetryPolicy
	assert.Zero(o.stage, policy.MaximumAttempts)
	policy.MaximumAttempts = math.MaxInt32
	return o.Next.ExecuteActivity(workflow.WithRetryPolicy(ctx, policy), name, args...)
}

func (o *commandObserver) NewTimerWithOptions(ctx workflow.Context, d time.Duration, options workflow.TimerOptions) workflow.Future {
	o.stage.note(options.Summary)
	return o.Next.NewTimerWithOptions(ctx, d, options)
}
