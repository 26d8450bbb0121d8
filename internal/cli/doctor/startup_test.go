package doctor

import (
	"bytes"
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/store"
)

// start returns what a starting service would log, and its error.
func (in *installation) start(within time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(in.t.Context(), within)
	defer cancel()
	temporal, err := client.NewLazyClient(in.options)
	require.NoError(in.t, err)
	defer temporal.Close()
	subscriber, err := in.PubSub(ctx, in.Settings)
	require.NoError(in.t, err)
	defer subscriber.Close()
	var logged bytes.Buffer
	err = Startup{
		Settings: in.Settings, Log: slog.New(slog.NewTextHandler(&logged, nil)), Store: in.db,
		Temporal: temporal, TemporalOptions: in.options, PubSub: subscriber, Delivers: true,
	}.Await(ctx)
	return logged.String(), err
}

func TestASoundStartOnlyAsksSlackWhoItIs(t *testing.T) {
	in := install(t)
	logged, err := in.start(time.Minute)
	require.NoError(t, err)
	assert.Empty(t, logged)
	require.Len(t, in.standIn.Calls(), 1)
	assert.Equal(t, "auth.test", in.standIn.Calls()[0].Method)
}

func TestStartFailsInDoctorsWordsEvenWhileAnotherPartIsDown(t *testing.T) {
	for check, spoil := range map[string]func(*installation){
		"temporal":     func(in *installation) { in.options.Namespace = "missing" },
		"subscription": func(in *installation) { in.Settings.Subscriptions = []string{"missing"} },
		"slack": func(in *installation) {
			in.Settings.SlackToken, in.options.HostPort = "xoxb-wrong", refusing(in.t, codes.Unavailable, "down")
		},
		"channel": func(in *installation) { in.Settings.SlackChannel = "#alerts" },
	} {
		t.Run(check, func(t *testing.T) {
			in := install(t)
			spoil(in)
			_, err := in.start(time.Minute)
			var said []string
			for _, f := range in.Run(t.Context()).Checks {
				if f.Check == check {
					said = append(said, f.text("  "))
				}
			}
			require.Error(t, err)
			assert.Equal(t, []string{err.Error()}, said)
		})
	}
}

func TestStartNamesTheFolderThatAStoreLacks(t *testing.T) {
	in, folder := install(t), filepath.Join(t.TempDir(), "data")
	in.Settings.Store = store.SQLiteFile(filepath.Join(folder, "nodefall.db"))
	_, err := store.Open(t.Context(), in.Settings.StoreOptions())
	assert.ErrorContains(t, NoStore(in.Settings, err), shell("mkdir", "-p", "--", folder))
}

func TestStartOnlyWarns(t *testing.T) {
	for warning, spoil := range map[string]func(*installation){
		"no retry policy": func(in *installation) {
			in.subscribe("odd", func(s *pubsubpb.Subscription) { s.RetryPolicy = nil })
			in.Settings.Subscriptions = []string{"odd"}
		},
		"no_reply":         breaking("", slackstandin.StoreThenHang(nil)),
		"empty_reply":      breaking("", slackstandin.EmptyReply()),
		"lacks chat:write": func(in *installation) { in.standIn.SetScopes("channels:history") },
		"not in the channel": func(in *installation) {
			in.Settings.SlackChannel = "alerts"
			in.standIn.Break("conversations.history", slackstandin.Error("not_in_channel"))
		},
	} {
		t.Run(warning, func(t *testing.T) {
			in := install(t)
			spoil(in)
			logged, err := in.start(time.Minute)
			require.NoError(t, err)
			assert.Contains(t, logged, warning)
		})
	}
}

// outage fails a number of calls, and then lets them through.
type outage struct{ calls atomic.Int32 }

func (o *outage) React(any) (handled bool, reply any, err error) {
	if o.calls.Add(-1) < 0 {
		return false, nil, nil
	}
	return true, nil, status.Error(codes.DeadlineExceeded, "down")
}

func TestStartWaitsForWhatIsOnlyDown(t *testing.T) {
	down := &outage{}
	down.calls.Store(1)
	in := install(t, pstest.ServerReactorOption{FuncName: "GetSubscription", Reactor: down})
	logged, err := in.start(time.Minute)
	require.NoError(t, err)
	assert.Contains(t, logged, "waiting for subscription logs")

	in.options.HostPort = refusing(t, codes.Unavailable, "down")
	_, err = in.start(time.Second)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}
