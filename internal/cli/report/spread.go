package report

import "slices"

// Spread sums up durations. Its figures are nil when there are none.
type Spread struct {
	Count  int      `json:"count"`
	Median *float64 `json:"medianSeconds"`
	P95    *float64 `json:"p95Seconds"`
	Worst  *float64 `json:"worstSeconds"`

	seconds []float64
}

// rank takes percentiles by nearest rank, so that each is a time that really occurred.
func (s *Spread) rank() {
	if s.Count = len(s.seconds); s.Count == 0 {
		return
	}
	slices.Sort(s.seconds)
	at := func(percent int) *float64 { return &s.seconds[(percent*s.Count+99)/100-1] }
	s.Median, s.P95, s.Worst = at(50), at(95), at(100)
}
