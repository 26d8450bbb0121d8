package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

const (
	// slowReadinessSeconds is the delay at which a readiness probe holds back a replacement for as long as GKE's notice.
	slowReadinessSeconds = 15
	// longDelaySeconds is the delay at which a probe shows a slow start.
	longDelaySeconds = 30
	// longStartupSeconds is the allowance at which a startup probe shows a slow start.
	longStartupSeconds = 120
)

func (c *checker) slowReadiness(w *workload) {
	if !w.replicated() || w.parked() {
		return
	}
	severity := Warning
	if w.onlyMonitored() {
		severity = Info
	}
	for path, container := range w.runningContainers() {
		if probe := container.Readiness; probe != nil && probe.InitialDelaySeconds >= slowReadinessSeconds && container.Startup == nil {
			c.find(advice.SlowReadiness, severity, w.podField(path+".readinessProbe.initialDelaySeconds"),
				"Container %s is not probed for its first %d s, so every lost Pod stays missing that long, however fast its replacement starts.",
				container.Name, probe.InitialDelaySeconds)
			return
		}
	}
	running := w.Template.Running()
	probed := slices.ContainsFunc(running, func(c manifest.Container) bool { return c.Readiness != nil })
	// Knative adds a probe of its own.
	if probed || !w.serves() || len(w.Template.ReadinessGates) > 0 || w.Kind == manifest.KindKnativeService {
		return
	}
	if slices.ContainsFunc(running, func(c manifest.Container) bool { return c.Startup != nil }) {
		c.find(advice.SlowReadiness, Info, w.podField("containers.0"),
			"No container has a readiness probe, so once started a Pod keeps getting traffic whether or not it can answer.")
		return
	}
	c.find(advice.SlowReadiness, Warning, w.podField("containers.0"),
		"No container has a readiness probe, so each replacement Pod gets traffic before it can answer.")
}

// slowStart describes the evidence that a workload starts slowly, if there is any.
func slowStart(w *workload) string {
	for _, container := range w.Template.Running() {
		for _, probe := range []*manifest.Probe{container.Readiness, container.Startup} {
			if probe != nil && probe.InitialDelaySeconds >= longDelaySeconds {
				return fmt.Sprintf("needs at least %d s to be ready", probe.InitialDelaySeconds)
			}
		}
		if probe := container.Startup; probe != nil {
			allowance := int64(probe.InitialDelaySeconds) + int64(cmp.Or(probe.PeriodSeconds, 10))*int64(cmp.Or(probe.FailureThreshold, 3))
			if allowance >= longStartupSeconds {
				return fmt.Sprintf("allows %d s to start", allowance)
			}
		}
	}
	return ""
}

func (c *checker) spotCannotScale(w *workload) {
	s := w.scaler
	if s == nil || !w.spot.Expected() {
		return
	}
	const result = "so it cannot add Pods when load rises or other Pods are lost."
	switch {
	case s.Max <= s.Min:
		c.find(advice.SpotCannotScale, Warning, at(&s.Meta, "spec.maxReplicas", &w.Meta), "It holds the Spot %s at %s, %s", w.Ref, count(s.Max, "replica"), result)
	case s.Current >= s.Max:
		c.find(advice.SpotCannotScale, Warning, at(&s.Meta, "spec.maxReplicas", &w.Meta), "It already runs the Spot %s at its maximum of %d, %s", w.Ref, s.Max, result)
	case s.ScaleUpOff:
		c.find(advice.SpotCannotScale, Warning, at(&s.Meta, "spec.behavior.scaleUp", &w.Meta), "It has scaling up disabled for the Spot %s, %s", w.Ref, result)
	}
	for _, metric := range s.Utilization {
		if w.Template.Resources.Requested(metric.Resource) && metric.Container == "" || c.requestIsDefaulted(w, metric.Resource) {
			continue
		}
		for path, container := range w.runningContainers() {
			if (metric.Container == "" || metric.Container == container.Name) && !container.Resources.Requested(metric.Resource) {
				c.find(advice.SpotCannotScale, Error, w.templateField("spec."+path+".resources", &s.Meta),
					"Container %s has no %s request, so %s cannot compute utilization and does not scale on it.", container.Name, metric.Resource, s.Ref)
				return
			}
		}
	}
}

// requestIsDefaulted reports whether admission gives containers a request that they lack.
func (c *checker) requestIsDefaulted(w *workload, resource string) bool {
	return w.spot.Autopilot || slices.ContainsFunc(c.set.LimitRanges, func(r *manifest.LimitRange) bool {
		return r.Namespace == w.Namespace && slices.ContainsFunc(r.Defaults, func(d manifest.Resources) bool { return d.Requested(resource) })
	})
}

func (c *checker) protectionUnbounded(w *workload) {
	if !w.Template.DoNotDisrupt || w.Deadline || w.parked() {
		return
	}
	pools := w.spot.Pools()
	if len(pools) == 0 && w.File != "" && !silences(&w.Meta, advice.ProtectionUnbounded) {
		c.note(&w.Meta, "is do-not-disrupt, and no NodePool in the input takes it, so whether a terminationGracePeriod bounds that is unknown")
	}
	i := slices.IndexFunc(pools, func(p *manifest.NodePool) bool { return !p.DrainHasDeadline })
	if i < 0 {
		return
	}
	severity, subject := Warning, "its Pods"
	if w.Batch {
		severity, subject = Info, "a run that hangs"
	}
	c.find(advice.ProtectionUnbounded, severity, w.templateField("metadata.annotations", &pools[i].Meta),
		"do-not-disrupt has no duration and %s has no terminationGracePeriod, so %s can hold a Node past drift and expiry for ever.", pools[i].Ref, subject)
}
