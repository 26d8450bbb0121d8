package doctor

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"os/exec"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/worker"
)

func TestASoundInstallationPassesUntilItsWorkerIsGone(t *testing.T) {
	in := install(t)
	in.Settings.TaskQueue = "sound"
	stopped := make(chan error)
	go func() {
		stopped <- worker.New(in.db, devServer.Get(t).Client, in.Settings, metrics.New(), slog.New(slog.DiscardHandler)).Run(t.Context())
	}()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })

	in.WorkerWait = in.Patience
	assert.Contains(t, text(t, in.Run(t.Context())), "\n12 ok, 0 skipped, 0 with a warning, 0 failed.\n")
	assert.Empty(t, in.standIn.CallsTo("chat.postMessage"))

	in.Now, in.WorkerWait = in.Now.Add(4*time.Minute), 0
	in.expect(want{"worker", Failed, "none polls task queue sound", "--task-queue sound", carryOn})
}

func TestEverythingDownEndsInOnePatience(t *testing.T) {
	in := install(t)
	in.Patience, in.options.HostPort, in.broker.Addr = 300*time.Millisecond, mute(t), mute(t)
	in.Settings.Store, in.Settings.SlackAPIURL = store.Address{}, "http://"+mute(t)+"/"
	t.Setenv("FIRESTORE_EMULATOR_HOST", mute(t))
	var failures []string
	for _, f := range in.Run(t.Context()).Checks {
		if f.Status == Failed {
			failures = append(failures, f.Check)
			assert.Regexp(t, "not reachable|no proper answer", f.Detail)
		}
	}
	assert.Equal(t, []string{"temporal", "subscription", "store", "slack"}, failures)
}

func TestTemporalFailures(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*installation)
		want
	}{
		"no worker": {func(*installation) {}, want{"worker", Failed, "none polls task queue nodefall", "nodefall worker --project acme --store sqlite:", carryOn}},
		"no namespace": {func(in *installation) { in.options.Namespace = "my team" },
			want{"temporal", Failed, "namespace my team does not exist", "--namespace 'my team'", refuse}},
		"down": {func(in *installation) { in.options.HostPort = refusing(in.t, codes.Unavailable, "restarting") },
			want{"temporal", Failed, "not reachable: restarting", "temporal operator namespace describe", wait}},
		"wrong key": {func(in *installation) { in.options.HostPort = refusing(in.t, codes.Unauthenticated, "expired") },
			want{"temporal", Failed, "credentials are refused", "namespace describe", refuse}},
		"not allowed": {func(in *installation) { in.options.HostPort = refusing(in.t, codes.PermissionDenied, "no") },
			want{"temporal", Failed, "credentials are refused", "namespace describe", refuse}},
		"TLS to a plain port": {func(in *installation) { in.options.ConnectionOptions.TLS = &tls.Config{} },
			want{"temporal", Failed, "no TLS connection", "namespace describe", refuse}},
		"unreadable profile": {func(in *installation) {
			in.Temporal = func(*config.Settings) (client.Options, error) { return client.Options{}, errors.New("no such profile") }
		}, want{"temporal", Failed, "no such profile", "temporal config", carryOn}},
	} {
		t.Run(name, func(t *testing.T) {
			in := install(t)
			c.spoil(in)
			in.expect(c.want)
		})
	}
}

func TestSubscriptionSettings(t *testing.T) {
	week := durationpb.New(7 * 24 * time.Hour)
	for detail, c := range map[string]struct {
		spoil  func(*pubsubpb.Subscription)
		status Status
		fix    string
	}{
		"keeps entries for 1w": {func(s *pubsubpb.Subscription) { s.MessageRetentionDuration = week }, Warning, "update projects/acme/subscriptions/odd --message-retention-duration=1d"},
		"no retry policy":      {func(s *pubsubpb.Subscription) { s.RetryPolicy = nil }, Warning, "--min-retry-delay=10s"},
		"no dead-letter topic": {func(s *pubsubpb.Subscription) { s.DeadLetterPolicy = nil }, Warning, "--dead-letter-topic="},
		"dead letters are lost": {func(s *pubsubpb.Subscription) { s.DeadLetterPolicy.DeadLetterTopic = "projects/acme/topics/unread" },
			Warning, "--topic=projects/acme/topics/unread"},
		"deleted after 1w": {func(s *pubsubpb.Subscription) { s.ExpirationPolicy = &pubsubpb.ExpirationPolicy{Ttl: week} }, Warning, "--expiration-period=never"},
		"pushes": {func(s *pubsubpb.Subscription) {
			s.PushConfig = &pubsubpb.PushConfig{PushEndpoint: "https://hook.invalid"}
		},
			Failed, "modify-push-config"},
		"cut off from its topic": {func(s *pubsubpb.Subscription) { s.Detached = true }, Failed, "delete projects/acme/subscriptions/odd && "},
	} {
		t.Run(detail, func(t *testing.T) {
			in := install(t)
			in.subscribe("odd", c.spoil)
			in.Settings.Subscriptions = []string{"logs", "projects/acme/subscriptions/odd"}
			in.expect(want{"subscription", c.status, detail, c.fix, carryOn})
		})
	}
	t.Run("the topic's retention", func(t *testing.T) {
		in := install(t)
		_, err := in.broker.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: "projects/acme/topics/kept", MessageRetentionDuration: week})
		require.NoError(t, err)
		in.subscribe("odd", func(s *pubsubpb.Subscription) { s.Topic = "projects/acme/topics/kept" })
		in.Settings.Subscriptions = []string{"odd"}
		in.expect(want{"subscription", Warning, "its topic keeps entries for 1w", "topics update projects/acme/topics/kept", carryOn})
	})
}

func TestASubscriptionThatCannotBeRead(t *testing.T) {
	for code, w := range map[codes.Code]want{
		codes.PermissionDenied: {"subscription", Warning, "may not inspect it", "--role=roles/pubsub.viewer", carryOn},
		codes.Unimplemented:    {"subscription", Warning, "unchecked", "describe", carryOn},
		codes.Unauthenticated:  {"subscription", Failed, "does not accept the credentials", "application-default login", wait},
		codes.InvalidArgument:  {"subscription", Failed, "is no subscription's name", "subscriptions list", refuse},
		codes.DeadlineExceeded: {"subscription", Failed, "not reachable", "describe", wait},
	} {
		t.Run(code.String(), func(t *testing.T) { install(t, pstest.WithErrorInjection("GetSubscription", code, "no")).expect(w) })
	}
}

func TestAMissingSubscription(t *testing.T) {
	in := install(t)
	in.Settings.Subscriptions = []string{"it's gone"}
	in.expect(want{"subscription", Failed, "does not exist", `create 'projects/acme/subscriptions/it'\''s gone' '--topic=`, refuse})

	in.Settings.Subscriptions = nil
	in.expect(want{"subscription", Failed, "none is set", "NODEFALL_SUBSCRIPTION", carryOn})

	in.feed(func(f *projection.Feed) { f.Source = fact.FromWatch })
	in.expect(want{"subscription", Skipped, "fed by the watcher", "", carryOn})
}

func TestAWatcherThatHasNotStartedNeedsNoSubscription(t *testing.T) {
	in := install(t)
	in.Settings.Subscriptions, in.Settings.Watch, in.Settings.Cluster, in.Settings.Kubeconfig = nil, true, "eks", "my config"
	in.expect(want{"subscription", Skipped, "fed by the watcher", "", carryOn})
	in.expect(want{"feed", Failed, "nothing has arrived", "--cluster eks --kubeconfig 'my config'", carryOn})

	in.Settings.Store = store.SQLiteFile(in.Settings.Store.Path() + ".new")
	in.expect(want{"store", Failed, "no store", "--watch --cluster eks --kubeconfig 'my config'", carryOn})
}

func TestAClientThatCannotBeMadeAsksForAProjectOrCredentials(t *testing.T) {
	s, cause := config.Defaults(), errors.New("cause")
	s.Subscriptions = []string{"logs"}
	require.ErrorContains(t, NoPubSub(s, cause), "NODEFALL_PROJECT")
	s.Project = "acme"
	require.ErrorContains(t, NoPubSub(s, cause), "gcloud auth application-default login")
	assert.ErrorContains(t, NoStore(s, cause), "gcloud auth application-default login")
}

func TestTheShellReadsAFixAsItWasMeant(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME"`, "`date`", "a;b", "*", "~", "=x", "#", `back\slash`, "서울"}
	out, err := exec.Command("sh", "-c", shell(append([]string{"printf", `%s\n`}, words...)...)).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "\n")+"\n", string(out))
}
