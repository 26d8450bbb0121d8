package check

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// eachPlacement calls visit with every way to put pods into the domains.
func eachPlacement(counts []int, next, pods int, visit func()) {
	if next == len(counts)-1 {
		counts[next] = pods
		visit()
		return
	}
	for counts[next] = 0; counts[next] <= pods; counts[next]++ {
		eachPlacement(counts, next+1, pods-counts[next], visit)
	}
}

func TestSpreadArithmeticAgreesWithTryingEveryPlacement(t *testing.T) {
	for domains := 1; domains <= 5; domains++ {
		for skew := 1; skew <= 3; skew++ {
			for pods := range 13 {
				most, fewest := 0, slices.Repeat([]int{pods}, domains)
				counts := make([]int, domains)
				eachPlacement(counts, 0, pods, func() {
					if slices.Max(counts)-slices.Min(counts) > skew {
						return
					}
					most = max(most, counts[0])
					sum := 0
					for i, count := range counts {
						sum += count
						fewest[i] = min(fewest[i], sum)
					}
				})
				require.Equal(t, most, mostInOneDomain(pods, domains, skew), "%d Pods, %d domains, skew %d", pods, domains, skew)
				for i, want := range fewest {
					require.Equal(t, want, fewestIn(i+1, pods, domains, skew), "%d Pods, %d of %d domains, skew %d", pods, i+1, domains, skew)
				}
			}
		}
	}
}
