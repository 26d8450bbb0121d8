package report

import (
	"fmt"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const (
	usualLength = 7 * 24 * time.Hour
	// maxClockLead is how far a loss may move the window's end.
	maxClockLead = 30 * time.Minute
)

// window is the stretch that a report covers.
type window struct {
	projection.Interval
	// cut is set if --until ended it. Otherwise it runs to the present or to the input's end, and includes that instant.
	cut bool
}

// CheckWindow refuses what FromStore would, so that a wrong call need not open the store.
func CheckWindow(options Options) error {
	_, err := options.storeWindow()
	return err
}

// storeWindow is a week long, unless --since says otherwise.
func (o Options) storeWindow() (window, error) {
	now := o.Now.Truncate(time.Second)
	asked, err := timetext.ParseWindow(o.Since, o.Until, now, time.Time{}, time.Time{})
	if err != nil {
		return window{}, err
	}
	w := o.endAt(asked.Until, now)
	return o.startAt(w, asked.Since, w.To.Add(-usualLength))
}

// inputWindow is the whole input, unless --since or --until say otherwise.
func (o Options) inputWindow(input projection.Interval) (window, error) {
	if o.Since == "" && o.Until == "" || input.To.IsZero() {
		return window{Interval: input}, nil
	}
	asked, err := timetext.ParseWindow(o.Since, o.Until, o.Now, input.From, input.To)
	if err != nil {
		return window{}, err
	}
	return o.startAt(o.endAt(asked.Until, input.To), asked.Since, input.From)
}

func (o Options) endAt(until, latest time.Time) window {
	// A day or a minute is read as its last microsecond, and the window ends just after that.
	if next := until.Add(time.Microsecond); next.Nanosecond() == 0 {
		until = next
	}
	if o.Until == "" || until.After(latest) {
		return window{Interval: projection.Interval{To: latest.UTC()}}
	}
	return window{Interval: projection.Interval{To: until.UTC()}, cut: true}
}

func (o Options) startAt(w window, since, byDefault time.Time) (window, error) {
	end := instant(w.To, o.Now.Location())
	switch {
	case o.Since == "" && !byDefault.Before(w.To):
		return w, timetext.Error{Err: fmt.Errorf("--until %s is not after the start of the input, %s", o.Until, instant(byDefault, o.Now.Location()))}
	case o.Since == "":
		since = byDefault
	case since.IsZero() || !since.Before(w.To):
		return w, timetext.Error{Err: fmt.Errorf("--since %s is not before the end of the window, %s", o.Since, end)}
	}
	w.From = since.UTC()
	return w, nil
}

// previous is the window of the same length that ends where this one starts.
func (w window) previous() window {
	return window{Interval: projection.Interval{From: w.From.Add(-w.length()), To: w.From}, cut: true}
}

func (w window) length() time.Duration { return w.To.Sub(w.From) }

func (w window) holds(t time.Time) bool { return w.Contains(t) || !w.cut && t.Equal(w.To) }
