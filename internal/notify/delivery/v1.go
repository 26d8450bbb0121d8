package delivery

import (
	"cmp"
	"context"
	"time"
)

// Progress is where DeliverV1 left an entry.
type Progress struct {
	Delivered int `json:"delivered"`
	// Unfinished asks for another call, after Wait.
	Unfinished bool          `json:"unfinished,omitempty"`
	Wait       time.Duration `json:"wait,omitempty"`
}

// DeliverV1 takes every step that can be taken now. It serves the workflows of
// history v1, which call one activity for all of delivery.
func (s *Sender) DeliverV1(ctx context.Context, id string) (Progress, error) {
	p := &v1Pass{Sender: s}
	p.note(s.Check(ctx, id))
	p.post(ctx, p.plan.Post)
	if step := p.plan.Edit; step != nil {
		p.note(s.Edit(ctx, *step))
	}
	if p.plan.Post == nil && p.plan.Edit == nil {
		for _, step := range p.plan.Duplicates {
			p.removeDuplicates(ctx, step)
		}
	}
	return Progress{Delivered: p.plan.Delivered, Unfinished: !p.plan.Done(), Wait: p.wait}, p.err
}

// v1Pass goes on after a step that fails or must wait, and keeps the first error and the shortest wait.
type v1Pass struct {
	*Sender
	plan Plan
	wait time.Duration
	err  error
}

func (p *v1Pass) note(result Result, err error) Result {
	if err != nil {
		p.err = cmp.Or(p.err, err)
		return Result{}
	}
	p.plan = result.Plan
	p.waitAtMost(result.Wait)
	return result
}

func (p *v1Pass) waitAtMost(wait time.Duration) {
	if wait > 0 && (p.wait == 0 || wait < p.wait) {
		p.wait = wait
	}
}

func (p *v1Pass) post(ctx context.Context, step *Step) {
	if step == nil {
		return
	}
	if step.Unconfirmed > 0 {
		search := p.note(p.FindEarlierPost(ctx, *step))
		if search.Outcome == Found {
			step.Copy = search.Copies[0]
			p.note(p.AdoptPost(ctx, *step))
		}
		if search.Outcome != NotFound {
			return
		}
	}
	result := p.note(p.Post(ctx, *step))
	if result.Outcome == Unconfirmed {
		p.waitAtMost(PauseAfter(step.Unconfirmed + 1))
	}
}

// removeDuplicates looks once, and asks to be called again after as long as the watch has lasted so far.
func (p *v1Pass) removeDuplicates(ctx context.Context, step Step) {
	entry, err := p.read(ctx, step.ID)
	until := entry.PostOf(step.Kind).DuplicatesUntil
	if err != nil || len(until) == 0 {
		p.err = cmp.Or(p.err, err)
		return
	}
	left := until[len(until)-1].Sub(p.Now())
	search := p.note(p.FindDuplicates(ctx, step))
	clean := search.Outcome == Found || search.Outcome == NotFound
	for _, duplicate := range search.Copies {
		step.Copy = duplicate
		if p.note(p.RemoveDuplicate(ctx, step)).Outcome != Done {
			clean = false
		}
	}
	if clean && left <= 0 {
		p.note(p.EndDuplicateWatch(ctx, step))
	} else if clean {
		p.waitAtMost(min(left, max(p.duplicateWatch()-left, p.HistoryLag, time.Second)))
	}
}
