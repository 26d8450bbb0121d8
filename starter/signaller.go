package starter

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/time/rate"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/workflows"
)

const (
	// signalSpacing keeps two starters under Temporal's five signals a second for one workflow.
	signalSpacing  = 400 * time.Millisecond
	wakesPerSignal = 1000
	// occasionMemory is how long a wake that every fact repeats is left at one signal.
	occasionMemory = time.Minute
)

// Signaller starts and signals workflows.
type Signaller struct {
	temporal client.Client
	log      *slog.Logger

	taskQueue     string
	episodeInput  workflows.EpisodeInput
	incidentInput workflows.IncidentInput
	bucket        time.Duration
	spacing       time.Duration

	withoutAttributes atomic.Bool
	// oldSignals holds a token for each signal that is on its way to an old episode.
	oldSignals chan struct{}
	oldPace    *rate.Limiter

	mu sync.Mutex
	// next holds, for each workflow that is being signalled, the signal that is still gathering wakes.
	next map[string]*nextSignal
	// signalled holds when the wakes that have an occasion were last sent.
	signalled map[ingest.Wake]time.Time
}

type nextSignal struct {
	wakes map[ingest.Wake]bool
	sent  chan struct{}
	err   error
}

func newSignal() *nextSignal {
	return &nextSignal{wakes: map[ingest.Wake]bool{}, sent: make(chan struct{})}
}

// NewSignaller returns a signaller on an open connection.
func NewSignaller(temporal client.Client, settings *config.Settings, log *slog.Logger) *Signaller {
	return &Signaller{
		temporal:      temporal,
		log:           log,
		taskQueue:     settings.TaskQueue,
		episodeInput:  workflows.EpisodeInput{Grace: settings.Grace.Get(), Watch: settings.RecoveryWatch.Get()},
		incidentInput: workflows.IncidentInput{QuietPeriod: settings.QuietPeriod.Get()},
		bucket:        settings.Bucket.Get(),
		spacing:       signalSpacing,
		oldSignals:    make(chan struct{}, oldSignalsAtOnce),
		oldPace:       rate.NewLimiter(rate.Inf, 1),
		next:          map[string]*nextSignal{},
		signalled:     map[ingest.Wake]time.Time{},
	}
}

// WithoutSpacing is for a worker, whose activities are paced by their workflows. Call it before any other method.
func (s *Signaller) WithoutSpacing() *Signaller {
	s.spacing = 0
	return s
}

// Wake returns once each workflow has been signalled. A workflow's first signal
// goes at once; those of a burst share the next one.
func (s *Signaller) Wake(ctx context.Context, wakes []ingest.Wake) error {
	if len(wakes) == 0 {
		return nil
	}
	for signal := range s.join(wakes) {
		select {
		case <-signal.sent:
			if signal.err != nil {
				return signal.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Signaller) join(wakes []ingest.Wake) map[*nextSignal]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	joined := map[*nextSignal]bool{}
	for _, wake := range wakes {
		if time.Since(s.signalled[wake]) < occasionMemory {
			continue
		}
		if s.next[wake.Workflow] == nil {
			s.next[wake.Workflow] = newSignal()
			go s.sendWhileBusy(wake.Workflow)
		}
		signal := s.next[wake.Workflow]
		signal.wakes[wake] = true
		joined[signal] = true
	}
	return joined
}

func (s *Signaller) sendWhileBusy(workflow string) {
	for signal := s.takeNext(workflow); signal != nil; signal = s.takeNext(workflow) {
		wakes := slices.Collect(maps.Keys(signal.wakes))
		if signal.err = s.send(context.Background(), workflow, wakes); signal.err == nil {
			s.remember(wakes)
		}
		close(signal.sent)
		time.Sleep(s.spacing)
	}
}

// takeNext returns nil, and forgets the workflow, if nothing has gathered for it.
func (s *Signaller) takeNext(workflow string) *nextSignal {
	s.mu.Lock()
	defer s.mu.Unlock()
	signal := s.next[workflow]
	if len(signal.wakes) == 0 {
		delete(s.next, workflow)
		return nil
	}
	s.next[workflow] = newSignal()
	return signal
}

func (s *Signaller) remember(wakes []ingest.Wake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.signalled, func(_ ingest.Wake, at time.Time) bool { return time.Since(at) >= occasionMemory })
	for _, wake := range wakes {
		if wake.Occasion != "" {
			s.signalled[wake] = time.Now()
		}
	}
}
