package report

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// Identity names a workload.
type Identity struct {
	Cluster   fact.Cluster   `json:"cluster"`
	Namespace string         `json:"namespace"`
	Kind      fact.OwnerKind `json:"kind"`
	Name      string         `json:"name"`
}

// Workload is what the losses of one kind did to one workload.
type Workload struct {
	Identity
	Episodes int `json:"episodes"`
	Lost     int `json:"lost"`
	// Complete is false when Lost may be short.
	Complete bool `json:"complete"`
	// AtZero lists the episodes that left it with nothing, by short ID. In those
	// of MaybeAtZero, only the Pods that we knew of are sure to have gone.
	AtZero      []string `json:"atZero,omitempty"`
	MaybeAtZero []string `json:"maybeAtZero,omitempty"`
	// NotBack lists the episodes after which it was not seen to recover.
	NotBack []string `json:"notBack,omitempty"`
	// WorstRecovery is over the episodes after which it did.
	WorstRecovery *int `json:"worstRecoverySeconds,omitempty"`
	// SharedNodes has an entry for each episode in which its lost replicas shared a Node.
	SharedNodes []string      `json:"sharedNodes,omitempty"`
	Rules       []advice.Name `json:"rules,omitempty"`

	// hasVerdict also holds for an operator's Pods, whose kind does not show that they are a service.
	hasVerdict bool
}

// slowest is the worst recovery in seconds, for ranking: longest if it is not back.
func (w *Workload) slowest() int {
	if len(w.NotBack) > 0 {
		return math.MaxInt
	}
	return *cmp.Or(w.WorstRecovery, new(0))
}

// Recovery has one case for each user service in each episode that hit it. Only
// those that came back are in the spread.
type Recovery struct {
	Spread
	// Unsure of those rest on counts that may be short.
	Unsure     int `json:"unsure"`
	NotBack    int `json:"notBack"`
	NeverShort int `json:"neverShort"`
	// Unmeasured cases had no readiness to go by.
	Unmeasured int `json:"unmeasured"`
}

// Advice is a rule of `nodefall check` that explains why services were left with nothing.
type Advice struct {
	Rule     advice.Name `json:"rule"`
	Fix      string      `json:"fix"`
	Services []Identity  `json:"services"`
}

func (t *Tally) addWorkloads(e episode.Episode) {
	for _, pod := range e.Pods() {
		if pod.Class == workload.User && pod.Kind == "" {
			t.Unowned++
		}
	}
	for _, row := range e.Workloads {
		if row.Class != workload.User {
			continue
		}
		t.workload(Identity{e.ClusterID(), row.Namespace, row.Kind, row.Name}).add(e, row)
		t.Recovery.add(row)
	}
}

func (t *Tally) workload(id Identity) *Workload {
	if t.workloadOf[id] == nil {
		t.workloadOf[id] = &Workload{Identity: id}
		t.Workloads = append(t.Workloads, t.workloadOf[id])
	}
	return t.workloadOf[id]
}

func (t *Tally) finishWorkloads() {
	for _, w := range t.Workloads {
		// A loss of unknown impact may have hit any workload.
		w.Complete = t.Complete && t.Unowned == 0
	}
	slices.SortFunc(t.Workloads, compareWorkloads)
	t.Recovery.rank()
	t.advise()
}

func (w *Workload) add(e episode.Episode, row workload.Row) {
	w.Episodes++
	w.Lost += row.Lost
	if row.Service == nil {
		return
	}
	w.hasVerdict = true
	if row.Emptied() && row.Complete {
		w.AtZero = append(w.AtZero, e.ShortID)
		w.Rules = slices.Compact(slices.Sorted(slices.Values(append(w.Rules, row.Rules...))))
	} else if row.Emptied() {
		w.MaybeAtZero = append(w.MaybeAtZero, e.ShortID)
	}
	if row.Outstanding() {
		w.NotBack = append(w.NotBack, e.ShortID)
	} else if took := recoverySeconds(row); took != nil && (w.WorstRecovery == nil || *took > *w.WorstRecovery) {
		w.WorstRecovery = took
	}
	if row.SharedNode != "" {
		w.SharedNodes = append(w.SharedNodes, row.SharedNode)
	}
}

// recoverySeconds is nil if the recovery was not timed. A dip in forgotten readiness lasts until that is known again, which can be days.
func recoverySeconds(row workload.Row) *int {
	if row.Service == nil || row.Doubt == dip.TooManyFlaps {
		return nil
	}
	return row.RecoverySeconds
}

func (r *Recovery) add(row workload.Row) {
	switch {
	case !row.Kind.IsService():
	case row.Outstanding():
		r.NotBack++
	case recoverySeconds(row) == nil:
		r.Unmeasured++
	case *row.RecoverySeconds == 0:
		r.NeverShort++
	default:
		r.note(float64(*row.RecoverySeconds))
		if !row.Complete {
			r.Unsure++
		}
	}
}

func compareWorkloads(a, b *Workload) int {
	tier := func(w *Workload) int {
		if w.Kind.IsService() {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(tier(a), tier(b)), cmp.Compare(b.Episodes, a.Episodes), cmp.Compare(b.Lost, a.Lost), cmp.Compare(b.slowest(), a.slowest()),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Cluster.String(), b.Cluster.String()))
}

func (t *Tally) advise() {
	services := map[advice.Name][]Identity{}
	for _, w := range t.Workloads {
		for _, name := range w.Rules {
			services[name] = append(services[name], w.Identity)
		}
	}
	t.Rules = []Advice{}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		t.Rules = append(t.Rules, Advice{Rule: name, Fix: name.Fix(), Services: services[name]})
	}
}
