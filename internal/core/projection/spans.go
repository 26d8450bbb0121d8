package projection

// Spans finds, among many intervals, those that touch a time. It is quick if they are roughly in the order of their starts.
type Spans struct {
	// levels begins with the intervals. Each further level has the hulls of pairs from the one before.
	levels [][]Interval
}

// NewSpans keeps the slice.
func NewSpans(intervals []Interval) Spans {
	levels := [][]Interval{intervals}
	for below := intervals; len(below) > 1; below = levels[len(levels)-1] {
		hulls := make([]Interval, (len(below)+1)/2)
		for i := range hulls {
			first, second := below[2*i], below[min(2*i+1, len(below)-1)]
			hulls[i] = Interval{From: Earliest(first.From, second.From), To: Latest(first.To, second.To)}
		}
		levels = append(levels, hulls)
	}
	return Spans{levels: levels}
}

// Touching returns, in order, the positions of the intervals that neither end before a time nor begin after it.
func (s Spans) Touching(in Interval) []int {
	if len(s.levels) == 0 {
		return nil
	}
	return s.collect(nil, in, len(s.levels)-1, 0)
}

func (s Spans) collect(found []int, in Interval, level, i int) []int {
	if i >= len(s.levels[level]) {
		return found
	}
	if hull := s.levels[level][i]; hull.To.Before(in.From) || hull.From.After(in.To) {
		return found
	}
	if level == 0 {
		return append(found, i)
	}
	found = s.collect(found, in, level-1, 2*i)
	return s.collect(found, in, level-1, 2*i+1)
}
