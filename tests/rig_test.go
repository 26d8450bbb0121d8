package tests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/temporalserver"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/local"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

const (
	second = time.Second
	// patience is how long a condition may take. It bounds a failure, and measures nothing.
	patience = 3 * time.Minute
	tick     = 250 * time.Millisecond
)

// parts replaces some of a rig's default parts.
type parts struct {
	temporal *temporalserver.Server
	// temporalAddress and firestoreAddress are where nodefall connects.
	temporalAddress, firestoreAddress string
	googlePubSub                      bool
	// postgres holds the store in place of a SQLite file.
	postgres *testbed.PostgresServer
}

// rig is one installation of nodefall.
type rig struct {
	tb        testing.TB
	name      string
	dir       string
	env       []string
	temporal  *temporalserver.Server
	pubsub    *local.PubSub
	slack     *local.Slack
	published atomic.Int64
	// postgres is nil for another store.
	postgres *testbed.PostgresServer
	// storeAddress is the value of --store, with any password.
	storeAddress string
	// pagers is set by pageEveryOutage.
	pagers
	// binary replaces today's for the commands that are started later.
	binary string
	// feedMayStall allows the notices of a silent feed in the channel.
	feedMayStall bool
	// linksMayLag allows an episode that was worded before the previous one was posted. It gets its link when its workflow closes.
	linksMayLag bool
}

func newRig(tb testing.TB, p parts) *rig {
	tb.Helper()
	r := &rig{tb: tb, dir: tb.TempDir(), temporal: p.temporal, postgres: p.postgres}
	r.name = "c" + fact.NewID(r.dir)[:8]
	if r.temporal == nil {
		r.temporal = sharedTemporal.Get(tb)
	}
	var err error
	if p.googlePubSub {
		r.pubsub, err = local.ConnectPubSub(tb.Context(), pubSubEmulator.Get(tb).Address)
	} else {
		r.pubsub, err = local.StartPubSub(tb.Context())
	}
	require.NoError(tb, err)
	tb.Cleanup(r.pubsub.Close)
	r.slack, err = local.StartSlack()
	require.NoError(tb, err)
	tb.Cleanup(r.slack.Close)

	r.storeAddress = "sqlite:" + r.database()
	if p.postgres != nil {
		r.storeAddress = p.postgres.NewDatabase(tb)
	}
	if p.firestoreAddress != "" {
		r.storeAddress = "firestore"
	}
	r.env = []string{
		"HOME=" + r.dir, "PUBSUB_EMULATOR_HOST=" + r.pubsub.Address, "TEMPORAL_ADDRESS=" + cmp.Or(p.temporalAddress, r.temporal.Address),
		"NODEFALL_PROJECT=" + r.name, "NODEFALL_STORE=" + r.storeAddress, "NODEFALL_TASK_QUEUE=" + r.name,
		"NODEFALL_SUBSCRIPTION=projects/" + r.pubsub.Project + "/subscriptions/" + r.pubsub.Subscription,
		"NODEFALL_SLACK_API_URL=" + r.slack.APIURL, "NODEFALL_SLACK_CHANNEL=" + slackstandin.Channel, "SLACK_BOT_TOKEN=" + slackstandin.Token,
		"NODEFALL_SLACK_HISTORY_LAG=2s",
	}
	if p.firestoreAddress != "" {
		r.set("FIRESTORE_EMULATOR_HOST=" + p.firestoreAddress)
	}
	return r
}

func (r *rig) database() string { return filepath.Join(r.dir, "nodefall.db") }

// set adds variables for the commands that are started later.
func (r *rig) set(variables ...string) { r.env = append(r.env, variables...) }

func (r *rig) write(name string, content []byte) string {
	path := filepath.Join(r.dir, name)
	require.NoError(r.tb, os.WriteFile(path, content, 0o600))
	return path
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(r.binary, testbed.Binary(r.tb)), args...)
	cmd.Env, cmd.Dir = r.env, r.dir
	return cmd
}

// run runs a command to its end, and returns its standard output.
func (r *rig) run(t require.TestingT, args ...string) []byte {
	cmd := r.command(args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "nodefall %v: %s%s", args, stdout, &stderr)
	return stdout
}

func (r *rig) publish(entries [][]byte) {
	require.NoError(r.tb, r.pubsub.Publish(r.tb.Context(), entries...))
	r.published.Add(int64(len(entries)))
}

func (r *rig) eventually(condition func(*assert.CollectT)) {
	r.tb.Helper()
	require.EventuallyWithT(r.tb, condition, patience, tick)
}

func (r *rig) episodes(t require.TestingT) []listing.Item {
	var l struct{ Episodes []listing.Item }
	require.NoError(t, json.Unmarshal(r.run(t, "episodes", "-o", "json"), &l))
	return l.Episodes
}

// awaitEpisode waits until there is one episode, and it passes the check.
func (r *rig) awaitEpisode(check func(*assert.CollectT, listing.Item)) (found listing.Item) {
	r.tb.Helper()
	r.eventually(func(t *assert.CollectT) {
		episodes := r.episodes(t)
		require.Len(t, episodes, 1)
		found = episodes[0]
		check(t, found)
	})
	return found
}

func (r *rig) messages() []slackstandin.Message { return r.slack.Messages(slackstandin.Channel) }

const post = "chat.postMessage"

// stored counts the calls to a method that Slack carried out.
func (r *rig) stored(method string) (n int) {
	for _, call := range r.slack.CallsTo(method) {
		if call.Applied {
			n++
		}
	}
	return n
}

// awaitMessage waits until the only episode has the given number of Pods and
// impact, and the channel holds just its message, at the newest revision.
func (r *rig) awaitMessage(pods int, impact episode.Impact) listing.Item {
	r.tb.Helper()
	return r.awaitEpisode(func(t *assert.CollectT, e listing.Item) {
		require.Len(t, e.Pods(), pods)
		require.Equal(t, impact, e.Impact())
		r.requireChannelShows(t, []listing.Item{e})
	})
}

var silenceNotice = regexp.MustCompile(`nothing heard from the cluster|the feed is arriving again`)

// requireChannelShows checks that the channel holds one up-to-date message of ours for each episode.
func (r *rig) requireChannelShows(t require.TestingT, episodes []listing.Item) {
	byTS, permalinks := map[string]slackstandin.Message{}, map[string]string{}
	for _, m := range r.messages() {
		isAllowedNotice := r.feedMayStall && silenceNotice.MatchString(m.Text)
		if m.BotID != "" && m.ThreadTS == "" && !isOfIncident(m) && !isAllowedNotice {
			byTS[m.TS] = m
		}
	}
	require.Len(t, byTS, len(episodes))
	for _, e := range episodes {
		require.Equal(t, outbox.Delivered, e.Delivery.State, "last error: %s", e.Delivery.LastError)
		require.Equal(t, e.Delivery.DesiredRevision, e.Delivery.DeliveredRevision)
		permalinks[e.ID] = (&outbox.Entry{Channel: e.Delivery.Channel, Post: outbox.Post{TS: e.Delivery.TS}}).Permalink()
		m, previousURL := byTS[e.Delivery.TS], permalinks[e.Continues]
		if r.linksMayLag && !strings.Contains(fmt.Sprint(blocksOf(m)), previousURL) {
			previousURL = ""
		}
		requireShows(t, m, e.Episode, previousURL)
	}
}

func blocksOf(m slackstandin.Message) (blocks []outbox.Block) {
	for _, block := range m.Blocks {
		switch b := block.(type) {
		case *slack.SectionBlock:
			blocks = append(blocks, outbox.Block{Text: b.Text.Text})
		case *slack.ContextBlock:
			blocks = append(blocks, outbox.Block{Text: b.ContextElements.Elements[0].(*slack.TextBlockObject).Text, Small: true})
		}
	}
	return blocks
}

// requireShows leaves the link to an incident out of the comparison, but requires one for an outage.
func requireShows(t require.TestingT, m slackstandin.Message, e episode.Episode, previousURL string) {
	want := config.Defaults().Renderer().Draft(e, message.Related{PreviousURL: previousURL}).Post.Blocks
	require.Equal(t, withoutIncidents(want), withoutIncidents(blocksOf(m)))
	require.Equal(t, e.Severe(), incidentLink.MatchString(fmt.Sprint(blocksOf(m))), m.Plain())
}

var incidentLink = regexp.MustCompile(`\nSee incident [^\n]*`)

func withoutIncidents(blocks []outbox.Block) (rest []outbox.Block) {
	for _, block := range blocks {
		block.Text = incidentLink.ReplaceAllString(block.Text, "")
		rest = append(rest, block)
	}
	return rest
}
