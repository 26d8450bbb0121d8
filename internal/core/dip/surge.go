package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// wantedStretch is a time in which a Pod was wanted. The Pod is nil if its record has expired.
type wantedStretch struct {
	projection.Interval
	pod         *replica
	established bool
}

// template counts the wanted Pods of one version of a workload.
type template struct {
	workload   Workload
	hash       string
	firstPod   time.Time
	pods       int
	neverReady int
}

// tally is one change to a template's counts.
type tally struct {
	at               time.Time
	template         *template
	pods, neverReady int
}

// countWithoutSurge adds the stretches up. In a rollout, each Pod of the newest
// template that has not been ready yet stands in for an old one, and is not counted beside it.
func countWithoutSurge(stretches []wantedStretch) timeline {
	var templates []*template
	tallies := make([]tally, 0, 4*len(stretches))
	for _, s := range stretches {
		t := templateOf(&templates, s.pod)
		tallies = append(tallies, tally{s.From, t, +1, 0}, tally{s.To, t, -1, 0})
		if s.pod != nil && !s.established && s.pod.firstReady().After(s.From) {
			tallies = append(tallies, tally{s.From, t, 0, +1}, tally{projection.Earliest(s.To, s.pod.firstReady()), t, 0, -1})
		}
	}
	slices.SortFunc(tallies, func(a, b tally) int { return a.at.Compare(b.at) })
	var line timeline
	var inUse []*template
	for i, change := range tallies {
		if change.at.Equal(projection.Forever) {
			break
		}
		change.template.pods += change.pods
		change.template.neverReady += change.neverReady
		// Only the templates that have Pods count, and a dip that lasts sees ever more of them.
		inUse = slices.DeleteFunc(inUse, func(t *template) bool { return t == change.template })
		if change.template.pods != 0 || change.template.neverReady != 0 {
			inUse = append(inUse, change.template)
		}
		if i+1 == len(tallies) || tallies[i+1].at.After(change.at) {
			line = append(line, step{change.at, wantedOf(inUse)})
		}
	}
	return line
}

func templateOf(templates *[]*template, pod *replica) *template {
	wanted := template{firstPod: projection.Forever}
	if pod != nil {
		wanted = template{workload: pod.workload(), hash: pod.templateHash(), firstPod: pod.Created}
	}
	for _, t := range *templates {
		if t.workload == wanted.workload && t.hash == wanted.hash {
			t.firstPod = projection.Earliest(t.firstPod, wanted.firstPod)
			return t
		}
	}
	*templates = append(*templates, &wanted)
	return &wanted
}

func wantedOf(templates []*template) (wanted int) {
	for _, t := range templates {
		older, isNewest := 0, true
		for _, other := range templates {
			if other.workload != t.workload || other == t || other.pods == 0 {
				continue
			}
			older += other.pods
			isNewest = isNewest && (other.firstPod.Before(t.firstPod) || other.firstPod.Equal(t.firstPod) && other.hash < t.hash)
		}
		wanted += t.pods
		if isNewest {
			wanted -= min(t.neverReady, older)
		}
	}
	return wanted
}
