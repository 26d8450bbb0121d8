package manifest

import (
	"slices"
	"strings"
)

// Job is what a Job or a CronJob does about a Pod that a preemption ends.
type Job struct {
	// FatalField is the field that makes one such Pod fail the Job. It is empty if the Job tries again.
	FatalField string
	// Suspended marks a CronJob that starts no runs, and Hourly one that starts a run in every hour.
	Suspended, Hourly bool
}

type jobSpec struct {
	BackoffLimit         scalar `json:"backoffLimit"`
	BackoffLimitPerIndex scalar `json:"backoffLimitPerIndex"`
	PodFailurePolicy     struct {
		Rules []failureRule `json:"rules"`
	} `json:"podFailurePolicy"`
}

type failureRule struct {
	Action      string      `json:"action"`
	Conditions  []condition `json:"onPodConditions"`
	OnExitCodes struct {
		Operator string   `json:"operator"`
		Values   []scalar `json:"values"`
	} `json:"onExitCodes"`
}

// decodeJob returns nil if the fields cannot be read. That is no reason to lose the rest of the workload.
func decodeJob(o *object) *Job {
	var body struct {
		Spec struct {
			jobSpec
			Schedule    string `json:"schedule"`
			Suspend     scalar `json:"suspend"`
			JobTemplate struct {
				Spec jobSpec `json:"spec"`
			} `json:"jobTemplate"`
		} `json:"spec"`
	}
	if o.unmarshal(&body) != nil {
		return nil
	}
	spec := body.Spec
	if o.Kind == KindJob {
		return &Job{FatalField: spec.fatalField("spec.")}
	}
	return &Job{
		FatalField: spec.JobTemplate.Spec.fatalField("spec.jobTemplate.spec."),
		Suspended:  spec.Suspend.text == "true",
		Hourly:     runsHourly(spec.Schedule),
	}
}

func (s jobSpec) fatalField(path string) string {
	// The first rule that matches decides.
	if i := slices.IndexFunc(s.PodFailurePolicy.Rules, failureRule.matchesPreemption); i >= 0 {
		switch s.PodFailurePolicy.Rules[i].Action {
		case "Ignore":
			return ""
		case "FailJob", "FailIndex":
			return path + "podFailurePolicy"
		}
	}
	switch {
	case s.BackoffLimit.text == "0":
		return path + "backoffLimit"
	case s.BackoffLimitPerIndex.text == "0":
		return path + "backoffLimitPerIndex"
	default:
		return ""
	}
}

// matchesPreemption takes the container to end by SIGKILL (137) or SIGTERM (143).
func (r failureRule) matchesPreemption() bool {
	disrupted := func(c condition) bool { return c.Type == "DisruptionTarget" && (c.Status == "" || c.Status == "True") }
	namesSignal := slices.ContainsFunc(r.OnExitCodes.Values, func(code scalar) bool { return code.text == "137" || code.text == "143" })
	switch r.OnExitCodes.Operator {
	case "In":
		return namesSignal
	case "NotIn":
		return !namesSignal
	default:
		return slices.ContainsFunc(r.Conditions, disrupted)
	}
}

func runsHourly(schedule string) bool {
	fields := strings.Fields(schedule)
	return schedule == "@hourly" || len(fields) == 5 && strings.Join(fields[1:], " ") == "* * * *"
}
