package report

import (
	"maps"
	"slices"
)

// Spread sums up durations. Its figures are nil when there are none.
type Spread struct {
	Count  int      `json:"count"`
	Median *float64 `json:"medianSeconds"`
	P95    *float64 `json:"p95Seconds"`
	Worst  *float64 `json:"worstSeconds"`

	// cases counts how often each number of seconds occurred.
	cases map[float64]int
}

func (s *Spread) note(seconds float64) {
	if s.cases == nil {
		s.cases = map[float64]int{}
	}
	s.cases[seconds]++
	s.Count++
}

// rank takes percentiles by nearest rank, so that each is a time that really occurred.
func (s *Spread) rank() {
	ascending := slices.Sorted(maps.Keys(s.cases))
	at := func(percent int) *float64 {
		left := (percent*s.Count + 99) / 100
		for _, seconds := range ascending {
			if left -= s.cases[seconds]; left <= 0 {
				return &seconds
			}
		}
		return nil
	}
	s.Median, s.P95, s.Worst = at(50), at(95), at(100)
}
