package workflows_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkactivity "go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

// freezer stops the first attempt of an activity at a point of the test's choice. Temporal
// then gives the attempt up, as after a lost heartbeat, and it goes on only when it is thawed.
type freezer struct {
	started, stopped     atomic.Bool
	frozen, thawed, done chan struct{}
	err                  error
}

func (s *stage) freezeFirstAttempt(names ...string) *freezer {
	f := &freezer{frozen: make(chan struct{}), thawed: make(chan struct{}), done: make(chan struct{})}
	s.aroundAttempt = func(ctx context.Context, name string, attempt func(context.Context) (any, error)) (any, error) {
		if !slices.Contains(names, name) || f.started.Swap(true) {
			return attempt(ctx)
		}
		go func() {
			defer close(f.done)
			_, f.err = attempt(context.WithoutCancel(ctx))
		}()
		<-f.frozen
		return nil, errors.New("heartbeat timeout")
	}
	return f
}

// here freezes the attempt if it is under way. Any later caller passes.
func (f *freezer) here() {
	if f.started.Load() && !f.stopped.Swap(true) {
		close(f.frozen)
		<-f.thawed
	}
}

// thaw returns once the attempt has ended.
func (f *freezer) thaw() {
	close(f.thawed)
	<-f.done
}

// beforeWrite calls a function before each transaction on a collection.
type beforeWrite struct {
	document.Database
	collection document.Collection
	do         func()
}

func (b beforeWrite) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	if slices.ContainsFunc(refs, func(ref document.Ref) bool { return ref.Collection == b.collection }) {
		b.do()
	}
	return b.Database.Update(ctx, refs, change)
}

func (s *stage) beforeWriteTo(collection document.Collection, do func()) {
	s.activities.Store.Wrap(func(db document.Database) document.Database { return beforeWrite{db, collection, do} })
}

func TestASecondAttemptAtAPost(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		firstLands     time.Duration
		posts, deletes int
	}{
		"waits while the first can still land": {firstLands: 15 * second, posts: 1},
		"removes a first that lands too late":  {firstLands: 50 * second, posts: 2, deletes: 1},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				first := s.freezeFirstAttempt("PostMessage", "Deliver")
				s.beforeRequest = func(string) { first.here() }
				s.at(c.firstLands, first.thaw)
				s.at(70*second, s.recoverAfter(10*second))
				s.play()
				s.requireOneTrueMessage()
				assert.Equal(s, []int{c.posts, c.deletes}, []int{s.applied(post), s.applied("chat.delete")})
			})
		})
	}
}

func TestAFrozenAttemptPostsNothingOnceAnotherHas(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	first := s.freezeFirstAttempt("PostMessage")
	s.beforeWriteTo(document.Outbox, first.here)
	s.at(5*second, first.thaw)
	s.play()
	s.requireOneTrueMessage()
	assert.Len(t, s.slack.CallsTo(post), 1)
}

func TestAFrozenWorkerCannotStoreAnOldAnswer(t *testing.T) {
	t.Parallel()
	for activity, collection := range map[string]document.Collection{"CorrelateEpisode": document.Losses, "RenderEpisode": document.Outbox} {
		t.Run(activity, func(t *testing.T) {
			s := newStage(t)
			first := s.freezeFirstAttempt(activity)
			s.beforeWriteTo(collection, first.here)
			s.at(10*second, s.addLatePod)
			s.at(20*second, func() {
				first.thaw()
				require.ErrorIs(t, first.err, store.ErrStaleRevision)
				s.requireOneTrueMessage()
			})
			assert.Equal(t, 2, s.play().Revision)
		})
	}
}

// The revision comes while Slack has the call, or after the step has read what is left to do.
func TestARevisionDuringAStepIsDelivered(t *testing.T) {
	t.Parallel()
	for _, activity := range []string{"PostMessage", "UpdateMessage"} {
		for _, moment := range []string{"during the call", "before the result"} {
			t.Run(activity+" "+moment, func(t *testing.T) {
				t.Parallel()
				s := newStage(t)
				var stepRunning atomic.Bool
				rendered := make(chan struct{})
				noteRendered := sync.OnceFunc(func() { close(rendered) })
				var revised atomic.Int64
				revise := sync.OnceFunc(func() {
					revised.Store(int64(s.entry().Desired + 1))
					s.addLatePod()
					<-rendered
				})
				s.env.SetOnLocalActivityCompletedListener(func(*sdkactivity.Info, converter.EncodedValue, error) {
					if int64(s.entry().Desired) == revised.Load() {
						noteRendered()
					}
				})
				s.slack.OnChange(func(slackstandin.Message) {
					if moment == "during the call" && stepRunning.Load() {
						revise()
					}
				})
				s.aroundAttempt = func(ctx context.Context, name string, attempt func(context.Context) (any, error)) (any, error) {
					if name != activity {
						return attempt(ctx)
					}
					stepRunning.Store(true)
					defer revise()
					return attempt(ctx)
				}
				if activity == "UpdateMessage" {
					s.at(2*minute, s.addLatePod)
				}
				// No later correlation may be what mends it.
				s.env.SetOnActivityStartedListener(func(info *sdkactivity.Info, _ context.Context, _ converter.EncodedValues) {
					if info.ActivityType.Name == "CorrelateEpisode" && int64(s.entry().Desired) == revised.Load() && revised.Load() > 0 {
						s.requireOneTrueMessage()
					}
				})
				state := s.play()
				s.requireOneTrueMessage()
				assert.EqualValues(t, revised.Load(), state.Delivered)
				assert.Len(t, s.deliveryTimeline(), len(s.slack.Calls()), "the timeline has no step that did nothing")
			})
		}
	}
}

// The frozen attempt saw an answer that did not last, so the attempt after it has nothing to save.
func TestARetryShutsOutTheFrozenAttemptEvenIfItSavesNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	var first *freezer
	s.beforeWriteTo(document.Losses, func() {
		if first != nil {
			s.activities.Rules.SystemNamespaces = nil
			first.here()
		}
	})
	s.at(4*minute, func() {
		first = s.freezeFirstAttempt("CorrelateEpisode")
		s.activities.Rules.SystemNamespaces = []string{"shop"}
		s.send()
	})
	s.at(5*minute, func() {
		first.thaw()
		require.ErrorIs(t, first.err, store.ErrStaleRevision)
	})
	assert.Equal(t, 1, s.play().Revision)
}
