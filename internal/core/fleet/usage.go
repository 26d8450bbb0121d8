// Package fleet measures a cluster's Nodes: how long they ran, and how soon new ones were of use.
package fleet

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// Capacity says how a Node is bought.
type Capacity string

// The kinds of capacity.
const (
	Spot            Capacity = "spot"
	Standard        Capacity = "standard"
	UnknownCapacity Capacity = "unknown" // the Node's labels were never seen
)

// Group is the Nodes that are alike. An empty field is not known.
type Group struct {
	Zone        string   `json:"zone,omitempty"`
	Pool        string   `json:"pool,omitempty"`
	MachineType string   `json:"machineType,omitempty"`
	Capacity    Capacity `json:"capacity"`
}

// Usage is what one cluster's Nodes did in a stretch of time.
type Usage struct {
	Hours map[Group]float64
	// Starts counts the new Nodes by the whole seconds from their creation to their first ready Pod.
	Starts map[int]int
	// Untimed counts the new Nodes that were not seen with a ready Pod.
	Untimed int
	// Missing is the part of the stretch for which neither Node records nor daily totals are left.
	Missing time.Duration
	// Unreadable counts the damaged Node records, whose hours are lacking.
	Unreadable int
}

// NewUsage returns the usage of no Nodes, to be added to.
func NewUsage() Usage { return Usage{Hours: map[Group]float64{}, Starts: map[int]int{}} }

// AddRun adds the part of a run that lies in a window.
func (u *Usage) AddRun(run Run, window projection.Interval) {
	if length := Length(Overlap(run.Interval, window)); length > 0 {
		u.Hours[run.Group] += length.Hours()
	}
	switch {
	case !run.IsNew || !window.Contains(run.From):
	case run.IsTimed:
		u.Starts[run.StartSeconds]++
	default:
		u.Untimed++
	}
}
