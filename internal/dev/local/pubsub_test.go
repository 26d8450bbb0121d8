package local_test

import (
	"context"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/local"
)

func receive(t *testing.T, p *local.PubSub, count int) (entries []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	subscriber := p.Client.Subscriber(p.Subscription)
	subscriber.ReceiveSettings.MaxOutstandingMessages = 1
	require.NoError(t, subscriber.Receive(ctx, func(_ context.Context, m *pubsub.Message) {
		if entries = append(entries, string(m.Data)); len(entries) == count {
			cancel()
		}
		m.Ack()
	}))
	return entries
}

func TestPubSubUsersOfOneServerAreKeptApart(t *testing.T) {
	t.Setenv("PUBSUB_EMULATOR_HOST", "")
	owner, err := local.StartPubSub(t.Context())
	require.NoError(t, err)
	defer owner.Close()
	guest, err := local.ConnectPubSub(t.Context(), owner.Address)
	require.NoError(t, err)

	require.NoError(t, owner.Publish(t.Context(), []byte("a"), []byte("b")))
	require.NoError(t, guest.Publish(t.Context(), []byte("c")))
	assert.Equal(t, []string{"c"}, receive(t, guest, 1))
	guest.Close()
	assert.ElementsMatch(t, []string{"a", "b"}, receive(t, owner, 2))
}

func TestPubSubIgnoresTheUsersEmulator(t *testing.T) {
	theirs, err := local.StartPubSub(t.Context())
	require.NoError(t, err)
	defer theirs.Close()
	t.Setenv("PUBSUB_EMULATOR_HOST", theirs.Address)

	ours, err := local.StartPubSub(t.Context())
	require.NoError(t, err, "on their server the topic would exist already")
	ours.Close()
	require.Error(t, ours.Publish(t.Context(), []byte("too late")))
}
