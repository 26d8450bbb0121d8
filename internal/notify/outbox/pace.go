package outbox

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// Pace is the Slack rate budget that all episodes and workers share.
type Pace struct {
	// Paused holds, by method, the end of the wait that Slack last asked for.
	Paused map[string]time.Time `json:"paused,omitempty"`
	// Updates is when the update budget will be full again.
	Updates time.Time `json:"updates,omitzero"`
}

// Pause stops calls to a method until the given time.
func (p *Pace) Pause(method string, until time.Time) {
	if p.Paused == nil {
		p.Paused = map[string]time.Time{}
	}
	if until.After(p.Paused[method]) {
		p.Paused[method] = until
	}
}

// PausedFor is how much longer a method must be left alone.
func (p *Pace) PausedFor(method string, now time.Time) time.Duration {
	return max(p.Paused[method].Sub(now), 0)
}

// TakeUpdate spends one update, or says how long it is until one can be spent.
func (p *Pace) TakeUpdate(now time.Time, perMinute int) (wait time.Duration) {
	burst, interval := shareOut(perMinute)
	nextFree := p.Updates.Add(-time.Duration(burst-1) * interval)
	if nextFree.After(now) {
		return nextFree.Sub(now)
	}
	p.SpendUpdate(now, perMinute)
	return 0
}

// SpendUpdate spends one update even if none is left. Later ones then wait longer.
func (p *Pace) SpendUpdate(now time.Time, perMinute int) {
	_, interval := shareOut(perMinute)
	p.Updates = projection.Latest(p.Updates, now).Add(interval)
}

// shareOut lets a fifth of the budget go in a burst, and spreads the rest over the minute.
func shareOut(perMinute int) (burst int, interval time.Duration) {
	burst = max(perMinute/5, 1)
	// The window is a little over a minute, since Slack counts calls as they arrive.
	return burst, 62 * time.Second / time.Duration(perMinute-burst)
}
