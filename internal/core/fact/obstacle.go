package fact

// Obstacle is what keeps a Pod from serving, in our own words.
type Obstacle string

// The obstacles that a cluster reports.
const (
	Unschedulable Obstacle = "unschedulable"
	ImagePull     Obstacle = "image-pull"
	CrashLoop     Obstacle = "crash-loop"
	BadConfig     Obstacle = "config"
	CreateRefused Obstacle = "refused" // by a quota or by admission
)

// The obstacles that only the passing of time shows.
const (
	OldPodTerminating Obstacle = "old-pod-terminating"
	StaysNotReady     Obstacle = "not-ready"
)

// Obstacles lists them in the order in which a new Pod would meet them.
var Obstacles = []Obstacle{OldPodTerminating, CreateRefused, Unschedulable, ImagePull, BadConfig, CrashLoop, StaysNotReady}

// SchedulingCause is a reason that the scheduler gave for placing a Pod nowhere.
type SchedulingCause string

// The scheduler's causes.
const (
	NoRoom             SchedulingCause = "no-room"
	SelectorOrAffinity SchedulingCause = "selector-or-affinity"
	Taint              SchedulingCause = "taint"
	VolumeZone         SchedulingCause = "volume-zone"
)

// SchedulingCauses is a set of them. It is no slice, so that Pod facts can be compared.
type SchedulingCauses struct {
	NoRoom             bool `json:"noRoom,omitempty"`
	SelectorOrAffinity bool `json:"selectorOrAffinity,omitempty"`
	Taint              bool `json:"taint,omitempty"`
	VolumeZone         bool `json:"volumeZone,omitempty"`
}

// Union returns the causes that are in either set.
func (c SchedulingCauses) Union(other SchedulingCauses) SchedulingCauses {
	return SchedulingCauses{
		NoRoom:             c.NoRoom || other.NoRoom,
		SelectorOrAffinity: c.SelectorOrAffinity || other.SelectorOrAffinity,
		Taint:              c.Taint || other.Taint,
		VolumeZone:         c.VolumeZone || other.VolumeZone,
	}
}

// List names the causes in the set.
func (c SchedulingCauses) List() []SchedulingCause {
	var list []SchedulingCause
	if c.NoRoom {
		list = append(list, NoRoom)
	}
	if c.SelectorOrAffinity {
		list = append(list, SelectorOrAffinity)
	}
	if c.Taint {
		list = append(list, Taint)
	}
	if c.VolumeZone {
		list = append(list, VolumeZone)
	}
	return list
}
