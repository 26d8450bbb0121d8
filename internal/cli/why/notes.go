package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
)

// notes are what a reader must know to take the answer rightly.
func (ev *evidence) notes(a *Answer) []string {
	notes := slices.Concat(ev.notesOnName(a), ev.notesOnTwins(a))
	if len(ev.waiting) > 0 && len(a.Dips) == 0 {
		first := ev.waiting[0]
		notes = append(notes, fmt.Sprintf("A drain (%s) of %s began at %s, and had yet to remove %s. A Pod is hit only at its own turn.",
			message.CauseWords(first.Cause), first.Node, ev.stamp(first.At), first.Pod))
	}
	if !ev.period.isGiven() && max(len(dip.Listed(ev.dips)), len(ev.hits)) > latestTold {
		notes = append(notes, "Only the latest are told. For earlier ones, give a time or a date.")
	}
	if ev.hasMisdated {
		notes = append(notes, "A loss that hit it is dated in the future, and is left out. `nodefall episodes` lists it.")
	}
	if ev.feed.LacksReadiness() && a.verdict() != WasHit {
		notes = append(notes, "The feed has no readiness, so it does not show whether the Pods were serving.")
	}
	if a.verdict() != NoLoss {
		return notes
	}
	if ev.source.isLive && !ev.period.isGiven() {
		notes = append(notes, "No earlier dip of it is stored either.")
	}
	if !ev.source.isLive && !ev.source.showsDrains {
		notes = append(notes, "The files hold no drain. On GKE they show drains only if they were exported with nodefall filter --drains.")
	}
	notes = append(notes, ev.notesOnSilence()...)
	if len(ev.feed.Pulses) == 0 {
		notes = append(notes, "The feed has no pulses, so a gap in it would not show.")
	}
	return notes
}

// notesOnSilence names the longest odd silence in the period or shortly before it, or else an earlier hole.
func (ev *evidence) notesOnSilence() []string {
	recent := projection.Interval{From: ev.period.around().From, To: ev.period.To}
	silence, found := ev.lastHole()
	if odd := where(ev.oddSilences(), recent.Overlaps); len(odd) > 0 {
		silence = slices.MaxFunc(odd, func(a, b projection.Interval) int { return cmp.Compare(a.To.Sub(a.From), b.To.Sub(b.From)) })
		found = true
	}
	if !found {
		return nil
	}
	return []string{"A loss may have been missed where " + ev.silenceWords(silence) + "."}
}

func (ev *evidence) notesOnName(a *Answer) (notes []string) {
	s := ev.subject
	if s.pod != "" {
		notes = append(notes, fmt.Sprintf("%s is a Pod of %s. The answer is for all its Pods.", s.pod, s.qualifiedName()))
	}
	if a.sharesName() {
		var choices []string
		for _, w := range ev.workloads {
			choices = append(choices, name{s.namespace, w.Kind, w.Name}.String())
		}
		notes = append(notes, "Several workloads have this name, and the answer is for them all. To ask about one, write "+strings.Join(choices, " or ")+".")
	}
	return notes
}

// notesOnTwins is for a question about one Deployment that is answered for two.
func (ev *evidence) notesOnTwins(a *Answer) []string {
	asked := ev.subject.name.name
	for _, d := range a.Dips {
		if len(d.Workloads) == 1 || d.Service == asked {
			continue
		}
		note := fmt.Sprintf("%s is one of the twins that make up %s, and the counts are of them all.", asked, d.QualifiedName())
		wasHit := slices.ContainsFunc(a.Dips, func(d dip.Dip) bool {
			return slices.ContainsFunc(d.Tracking.Shares, func(s dip.Share) bool { return s.Workload.Name == asked })
		})
		if !wasHit {
			note += " None of its own Pods was hit."
		}
		return []string{note}
	}
	return nil
}

// sharesName reports whether workloads of several kinds have the name that was asked about.
func (a *Answer) sharesName() bool {
	return len(where(a.Workloads, func(w dip.Workload) bool { return w.Name == a.Service })) > 1
}
