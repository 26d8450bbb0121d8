package check

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/core/advice"
)

const defaultGrace = corev1.DefaultTerminationGracePeriodSeconds

func (w *workload) graceSeconds() int64 {
	return *cmp.Or(w.Template.GraceSeconds, new(int64(defaultGrace)))
}

func (c *checker) noticeSeconds(w *workload) int64 {
	return int64(w.spot.Platform.Notice(c.GKENotice) / time.Second)
}

func (c *checker) graceExceedsNotice(w *workload) {
	// Knative sets the grace itself.
	if w.Kind == manifest.KindKnativeService {
		return
	}
	grace, notice := w.graceSeconds(), c.noticeSeconds(w)
	// The API server fills in the default, so in a cluster it looks chosen.
	chosen := w.Template.GraceSeconds != nil && (grace != defaultGrace || !w.Stored)
	if grace <= notice || w.parked() || !w.spot.Expected() && (w.spot.Status != spot.Possible || !chosen) {
		return
	}
	severity, subject := Info, "The default termination grace"
	if chosen {
		subject = "The termination grace"
	}
	if chosen && w.spot.Expected() {
		severity = Warning
	}
	c.find(advice.GraceExceedsNotice, severity, w.podField("terminationGracePeriodSeconds"),
		"%s is %d s, but on %s a Pod gets at most %d s, so a longer shutdown is cut off.", subject, grace, spotOn(w.spot.Platform), notice)
}

func spotOn(platform spot.Platform) string {
	if platform == "" {
		return "Spot"
	}
	return string(platform) + " Spot"
}

func (c *checker) preStopExceedsGrace(w *workload) {
	if w.parked() {
		return
	}
	// The containers' hooks run side by side, so the longest decides.
	var sleeper manifest.Container
	var field string
	for path, container := range w.runningContainers() {
		if container.Lifecycle.PreStopSeconds > sleeper.Lifecycle.PreStopSeconds {
			sleeper, field = container, path+".lifecycle.preStop"
		}
	}
	sleep := sleeper.Lifecycle.PreStopSeconds
	if sleep == 0 {
		return
	}
	length := fmt.Sprintf("%g s", sleep)
	if math.IsInf(sleep, 1) {
		length = "for ever"
	}
	grace, notice := w.graceSeconds(), c.noticeSeconds(w)
	subject := fmt.Sprintf("The preStop hook of container %s sleeps %s", sleeper.Name, length)
	const result = "so the container is killed with no time to shut down."
	switch {
	case sleep > float64(grace):
		c.find(advice.PreStopExceedsGrace, Warning, w.podField(field), "%s, but the termination grace is %d s, %s", subject, grace, result)
	case sleep > float64(notice) && w.spot.Invited():
		c.find(advice.PreStopExceedsGrace, Warning, w.podField(field), "%s, but on %s a Pod gets at most %d s, %s", subject, spotOn(w.spot.Platform), notice, result)
	case sleep == float64(grace):
		c.find(advice.PreStopExceedsGrace, Info, w.podField(field), "%s, which is all of the termination grace, so the container gets only 2 s more to shut down.", subject)
	}
}

func (c *checker) jobFailsOnPreemption(w *workload) {
	job := w.Job
	if job == nil || job.FatalField == "" || job.Suspended || !w.spot.Invited() {
		return
	}
	// An hourly run is soon made up for.
	severity := Warning
	if job.Hourly || !w.spot.Expected() {
		severity = Info
	}
	placement := "may run"
	if w.spot.Expected() {
		placement = "runs"
	}
	cause := "its podFailurePolicy takes a preempted Pod for a fatal error"
	if name := job.FatalField[strings.LastIndexByte(job.FatalField, '.')+1:]; name != "podFailurePolicy" {
		cause = name + " is 0"
	}
	result := "the Job for good"
	if w.Kind == manifest.KindCronJob {
		result = "that run"
	}
	c.find(advice.JobFailsOnPreemption, severity, at(&w.Meta, job.FatalField), "It %s on Spot and %s, so one preemption fails %s.", placement, cause, result)
}
