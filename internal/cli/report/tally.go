package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// Tally is everything about the losses of one kind.
type Tally struct {
	Losses   int `json:"losses"`
	Episodes int `json:"episodes"`
	// UserPods and SystemPods count a Pod once for each episode that hit it.
	UserPods   int `json:"userPods"`
	SystemPods int `json:"systemPods"`
	// Complete is false when the counts of Pods may be short.
	Complete bool `json:"complete"`
	// Unowned counts the user Pods whose workload is not known.
	Unowned int `json:"unownedPods"`

	ByCause       Counts `json:"byCause"`
	ByZone        Counts `json:"byZone"`
	ByPool        Counts `json:"byPool"`
	ByMachineType Counts `json:"byMachineType"`
	ByCluster     Counts `json:"byCluster"`
	Rates         []Rate `json:"rates"`

	// Workloads are the user workloads that were hit: services first, then most often first.
	// These three count episodes, so an outage in two zones is in each. The report's Services count it once.
	Workloads []*Workload `json:"workloads"`
	Recovery  Recovery    `json:"recovery"`
	Rules     []Advice    `json:"rules"`

	// Unknown and Unsettled count losses by how sure we are of their impact.
	Unknown      int      `json:"unknownLosses"`
	UnknownShare *float64 `json:"unknownShare"`
	Unsettled    int      `json:"unsettledLosses"`
	// FirstPost is nil for files, which were never posted.
	FirstPost *FirstPost `json:"firstPost"`

	causes, zones, pools, machineTypes, clusters counter
	workloadOf                                   map[Identity]*Workload
	minutes                                      lossesByMinute
}

func newTally() Tally {
	return Tally{
		Complete: true, Workloads: []*Workload{}, workloadOf: map[Identity]*Workload{}, minutes: lossesByMinute{},
		causes: counter{}, zones: counter{}, pools: counter{}, machineTypes: counter{}, clusters: counter{},
	}
}

// add takes an episode that holds only the window's losses of this kind.
func (t *Tally) add(e episode.Episode) {
	user, system := e.PodCounts()
	t.Episodes++
	t.Losses += len(e.Losses)
	t.UserPods += user
	t.SystemPods += system
	t.Unknown += e.Count(episode.Unknown)
	t.Unsettled += e.Count(episode.Pending) + e.Count(episode.Provisional)
	if e.Impact() != episode.Settled || slices.Contains(e.Caveats, episode.NoPodCreates) {
		t.Complete = false
	}
	t.clusters[e.ClusterID().String()] += len(e.Losses)
	for _, loss := range e.Losses {
		t.causes[string(loss.Cause)]++
		t.zones[loss.Zone]++
		t.pools[loss.Pool]++
		t.machineTypes[loss.MachineType]++
	}
	t.addWorkloads(e)
	t.minutes.add(e)
}

func (t *Tally) finish(hasAllLosses bool) {
	t.Complete = t.Complete && hasAllLosses
	if t.Losses > 0 {
		t.UnknownShare = new(float64(t.Unknown) / float64(t.Losses))
	}
	t.ByCause = t.causes.ranked()
	t.ByZone = t.zones.ranked()
	t.ByPool = t.pools.ranked()
	t.ByMachineType = t.machineTypes.ranked()
	t.ByCluster = t.clusters.ranked()
	t.finishWorkloads()
	if t.FirstPost != nil {
		t.FirstPost.rank()
	}
}

// Counts gives the number of losses for each value. The empty one stands for an unknown value.
type Counts []Count

// Count is the number of losses with one value.
type Count struct {
	Name   string `json:"name"`
	Losses int    `json:"losses"`
}

// counter is Counts while they are being counted.
type counter map[string]int

func (c counter) ranked() Counts {
	counts := Counts{}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		counts = append(counts, Count{name, c[name]})
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return cmp.Compare(b.Losses, a.Losses) })
	return counts
}

// FirstPost is the time from an episode's first loss to its Slack message.
type FirstPost struct {
	Spread
	// Withheld episodes were kept out of Slack by the settings. Unposted ones were not.
	Withheld int `json:"withheld"`
	Unposted int `json:"unposted"`
}

func (p *FirstPost) add(entry outbox.Entry) {
	switch {
	case !entry.PostedAt.IsZero():
		p.note(max(entry.PostedAt.Sub(entry.Since).Round(time.Millisecond), 0).Seconds())
	case entry.Suppressed != "":
		p.Withheld++
	default:
		p.Unposted++
	}
}
