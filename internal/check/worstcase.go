package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodefall/nodefall/internal/check/spot"
)

// scope is a part of a cluster that can be lost at once.
type scope int

const (
	nodeScope scope = iota
	zoneScope
)

// within reports whether the whole scope has one value for a topology key.
func (s scope) within(key string) bool {
	return s == nodeScope || key == corev1.LabelTopologyRegion || slices.Contains(spot.ZoneKeys, key)
}

// searchSteps bounds the search among a Service's workloads. It is enough for any 12.
const searchSteps = 1 << 12

// searchPairs bounds it among hundreds, where each step compares a workload with all those chosen.
const searchPairs = 1 << 18

// afterWorst finds the workloads that can crowd into one Node or zone together,
// and what is left when it goes.
func afterWorst(s scope, members []*workload) left {
	members = slices.DeleteFunc(slices.Clone(members), func(w *workload) bool { return w.minimum == 0 })
	total := minimumOf(members)
	alone := map[*workload]crowd{}
	for _, w := range members {
		alone[w] = crowdOf(s, w)
	}
	// The search meets each pair many times. A large group has too many pairs to remember.
	keptApart := map[[2]*workload]bool{}
	apart := func(a, b *workload) bool {
		answer, known := keptApart[[2]*workload{a, b}]
		if !known {
			answer = !mayShare(s, a, b)
			if len(members) <= mostTwins {
				keptApart[[2]*workload{a, b}] = answer
			}
		}
		return answer
	}
	var worst crowd
	steps, pairs := 0, 0
	gaveUp := func() bool { return steps > searchSteps+len(members) || pairs > searchPairs }
	var search func(chosen []*workload, sum crowd, rest []*workload)
	search = func(chosen []*workload, sum crowd, rest []*workload) {
		for i, w := range rest {
			if steps++; worst.sure == total || gaveUp() {
				return
			}
			pairs += len(chosen)
			if slices.ContainsFunc(chosen, func(other *workload) bool { return apart(w, other) }) {
				continue
			}
			together := append(chosen, w) //nolint:gocritic // each branch may reuse the last one's slot
			grown := crowd{sum.most + alone[w].most, sum.sure + alone[w].sure}
			limited := grown.atMost(spreadLimit(s, together, members))
			worst = crowd{max(worst.most, limited.most), max(worst.sure, limited.sure)}
			search(together, grown, rest[i+1:])
		}
	}
	search(nil, crowd{}, members)
	if worst.sure < total && (worst.most == total || gaveUp()) {
		return left{0, total - worst.sure}
	}
	return exactly(total - worst.most)
}

// crowd is how many Pods can be in one place: at most that many, and surely
// that many. The two differ under a spread over an unknown number of domains.
type crowd struct{ most, sure int }

func (c crowd) atMost(limit crowd) crowd {
	return crowd{min(c.most, limit.most), min(c.sure, limit.sure)}
}

func crowdOf(s scope, w *workload) crowd {
	if repels(s, w, w) || s == nodeScope && holdsHostPort(w) {
		return crowd{1, 1}
	}
	return spreadLimit(s, []*workload{w}, []*workload{w})
}

func holdsHostPort(w *workload) bool {
	for _, container := range w.Template.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 || w.Template.HostNetwork {
				return true
			}
		}
	}
	return false
}

func mayShare(s scope, a, b *workload) bool {
	if repels(s, a, b) || repels(s, b, a) {
		return false
	}
	if s == zoneScope {
		return a.spot.MayShareZone(b.spot)
	}
	return a.spot.MayShareNode(b.spot)
}

// repels reports whether a's required anti-affinity keeps it away from b's Pods.
func repels(s scope, a, b *workload) bool {
	anti := a.Template.Affinity.PodAntiAffinity
	return anti != nil && slices.ContainsFunc(anti.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		inNamespace := len(term.Namespaces) == 0 || term.NamespaceSelector != nil || slices.Contains(term.Namespaces, b.Namespace)
		return inNamespace && s.within(term.TopologyKey) && selects(term.LabelSelector, term.MatchLabelKeys, a, b)
	})
}

// selects applies a selector of a's to b's Pods, narrowed by matchLabelKeys.
func selects(written *metav1.LabelSelector, sameLabels []string, a, b *workload) bool {
	differs := func(key string) bool {
		return a != b && (key == "pod-template-hash" || a.Template.Labels.Has(key) && a.Template.Labels[key] != b.Template.Labels[key])
	}
	// Parsing a selector is slow, and most miss on a plain label.
	if written != nil {
		for key, value := range written.MatchLabels {
			if b.Template.Labels[key] != value {
				return false
			}
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	return err == nil && selector.Matches(b.Template.Labels) && !slices.ContainsFunc(sameLabels, differs)
}

// hardSpreads returns w's spread constraints that bind, and that count its own Pods.
func hardSpreads(w *workload) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(w.Template.Spread), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.ScheduleAnyway || c.MaxSkew < 1 || !selects(c.LabelSelector, nil, w, w)
	})
}

// spreadLimit is the crowd allowed by the spread constraints that all of together obey.
func spreadLimit(s scope, together, members []*workload) crowd {
	first, pods := together[0], minimumOf(together)
	limit := crowd{pods, pods}
	for _, c := range hardSpreads(first) {
		counted := func(w *workload) bool { return selects(c.LabelSelector, c.MatchLabelKeys, first, w) }
		exempt := func(w *workload) bool {
			return !counted(w) || !slices.ContainsFunc(hardSpreads(w), func(own corev1.TopologySpreadConstraint) bool {
				return own.TopologyKey == c.TopologyKey && selects(own.LabelSelector, own.MatchLabelKeys, w, first)
			})
		}
		if !s.within(c.TopologyKey) || slices.ContainsFunc(together[1:], exempt) {
			continue
		}
		spread := minimumOf(slices.DeleteFunc(slices.Clone(members), func(w *workload) bool { return !counted(w) }))
		// Skew is measured against the domains that exist, and one Node may be all there is.
		listed := len(first.spot.Domains(c.TopologyKey))
		domains := max(1, listed)
		if c.MinDomains != nil {
			domains = max(domains, int(*c.MinDomains))
		}
		allowed := crowd{most: mostInOneDomain(spread, domains, int(c.MaxSkew))}
		allowed.sure = allowed.most
		if listed == 0 && domains == 1 && c.TopologyKey != corev1.LabelHostname {
			allowed.sure = int(c.MaxSkew)
		}
		limit = limit.atMost(allowed)
	}
	return limit
}

// mostInOneDomain is the fullest a domain can be while each other is within skew of it.
func mostInOneDomain(pods, domains, skew int) int {
	return min(pods, (pods+(domains-1)*skew)/domains)
}

// fewestIn is the emptiest that some of the domains can be together, under a skew.
func fewestIn(some, pods, domains, skew int) int {
	others := domains - some
	// With every domain at least at a level, the others take up to level + skew each.
	level := max(0, pods-others*skew) / domains
	atLevel := func(level int) int { return max(some*level, pods-others*(level+skew)) }
	return min(atLevel(level), atLevel(level+1))
}

// afterSpot is how many of a workload's Pods its constraints keep off Spot.
func afterSpot(w *workload) left {
	switch w.spot.Status {
	case spot.Never:
		return exactly(w.minimum)
	case spot.Required:
		return exactly(0)
	case spot.Unknown:
		return left{0, w.minimum}
	default:
	}
	kept, unsure := 0, false
	for _, c := range hardSpreads(w) {
		domains, standard := w.spot.Domains(c.TopologyKey), 0
		for _, mayBeSpot := range domains {
			if !mayBeSpot {
				standard++
			}
		}
		if standard > 0 {
			kept = max(kept, fewestIn(standard, w.minimum, len(domains), int(c.MaxSkew)))
		}
		// A spread over a label that we know nothing of may be there to keep a floor.
		unsure = unsure || len(domains) == 0 && c.TopologyKey != corev1.LabelHostname && !zoneScope.within(c.TopologyKey)
	}
	if unsure && kept == 0 {
		return left{0, w.minimum}
	}
	return exactly(kept)
}
