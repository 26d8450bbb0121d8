package fleet_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

func usageOf(day fleet.Day, window projection.Interval) fleet.Usage {
	usage := fleet.NewUsage()
	usage.AddDay(&day, window)
	return usage
}

func TestAWindowThatCutsAnHourGetsItsShareOfWhatTheFeedCovered(t *testing.T) {
	counter := fleet.NewDayCounter(between(10*hour+40*minute, 24*hour))
	counter.Add(fleet.Run{Interval: between(-hour, 30*hour), Group: spot})
	counter.Add(fleet.Run{Interval: between(12*hour, 13*hour), Group: spot, IsNew: true, IsTimed: true, StartSeconds: 50})
	day := counter.Day()

	early := usageOf(day, between(10*hour+30*minute, 12*hour+15*minute))
	assert.InDelta(t, (95*minute + 15*minute).Hours(), early.Hours[spot], 1e-9)
	assert.Empty(t, early.Starts)
	late := usageOf(day, between(12*hour+15*minute, 48*hour))
	assert.InDelta(t, 11.75+0.75, late.Hours[spot], 1e-9)
	assert.Equal(t, map[int]int{50: 1}, late.Starts)
}

func TestCompactKeepsEveryHourAndStart(t *testing.T) {
	whole := between(0, 24*hour)
	counter := fleet.NewDayCounter(whole)
	counter.Add(fleet.Run{Interval: whole, Group: spot})
	for i := range 3000 {
		group := fleet.Group{Pool: strconv.Itoa(i), Capacity: []fleet.Capacity{fleet.Spot, fleet.Standard}[i%2]}
		counter.Add(fleet.Run{Interval: between(hour, 2*time.Hour), Group: group, IsNew: true, IsTimed: true, StartSeconds: i})
	}
	day := counter.Day()
	day.Compact()
	usage := usageOf(day, whole)

	assert.Len(t, usage.Hours, 1002)
	assert.InDelta(t, 24, usage.Hours[spot], 1e-9, "the largest keeps its name")
	byCapacity := map[fleet.Capacity]float64{}
	for group, hours := range usage.Hours {
		byCapacity[group.Capacity] += hours
	}
	assert.Equal(t, map[fleet.Capacity]float64{fleet.Spot: 1524, fleet.Standard: 1500}, byCapacity)

	starts := 0
	for _, count := range usage.Starts {
		starts += count
	}
	assert.Equal(t, 3000, starts)
	assert.Equal(t, 1, usage.Starts[99])
	assert.Equal(t, 100, usage.Starts[1200])
}
