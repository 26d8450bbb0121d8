package apicall

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// DescribePast reads the timestamps of a Pod, or of a patch to its status.
func (o *Object) DescribePast() fact.Past {
	ready := o.Status.Condition("Ready")
	past := fact.Past{Ready: ready.readiness(), ReadySince: ready.Since.Time(), Started: o.Status.Started.Time()}
	past.Deleting = o.Metadata.Deletion.Time()
	if !past.Deleting.IsZero() && o.Metadata.Grace != nil {
		past.Deleting = past.Deleting.Add(-o.Metadata.Grace.Seconds())
	}
	// A Pod that is still marked ready was failed by a controller, which need not say when. Nor does a patch.
	if o.Status.finished() && past.Ready != fact.Ready && o.Metadata.Created != "" {
		past.FinishedBy = o.LastChange()
	}
	return past
}

// LastChange is the newest time in the object's status, or else its creation.
func (o *Object) LastChange() time.Time {
	last := o.Metadata.Created.Time()
	note := func(stamp Timestamp) {
		if at := stamp.Time(); at.After(last) {
			last = at
		}
	}
	note(o.Status.Started)
	for _, condition := range o.Status.Conditions {
		note(condition.Since)
		note(condition.Heartbeat)
	}
	for _, container := range o.Status.Containers {
		note(container.State.Terminated.FinishedAt)
	}
	return last
}

// Pasts reads the Pods that the call's facts were made from.
func (c *Call) Pasts(facts []fact.Fact) []fact.Past {
	var pasts []fact.Past
	add := func(f fact.Fact, pod *Object) {
		past := pod.DescribePast()
		if f.UID != "" && past != (fact.Past{}) {
			past.UID, past.ReadAt = f.UID, f.At
			pasts = append(pasts, past)
		}
	}
	for i, f := range facts {
		switch {
		case f.Kind == fact.PodStatus:
			add(f, &c.Request)
		case c.Resource != "pods" || c.Verb == "create":
		case len(c.Response.Items) == len(facts):
			add(f, &c.Response.Items[i])
		default:
			add(f, &c.Response)
		}
	}
	return pasts
}
