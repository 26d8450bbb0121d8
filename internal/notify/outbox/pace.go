package outbox

import "time"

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

// TakeUpdate spends one update, or says how long it is until one can be spent. A
// fifth of the budget may go in a burst, and the rest is spread over the minute.
func (p *Pace) TakeUpdate(now time.Time, perMinute int) (wait time.Duration) {
	burst := max(perMinute/5, 1)
	// The window is a little over a minute, since Slack counts calls as they arrive.
	interval := 62 * time.Second / time.Duration(perMinute-burst)
	if p.Updates.Before(now) {
		p.Updates = now
	}
	if wait := p.Updates.Sub(now) - time.Duration(burst-1)*interval; wait > 0 {
		return wait
	}
	p.Updates = p.Updates.Add(interval)
	return 0
}
