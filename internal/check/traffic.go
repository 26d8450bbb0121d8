package check

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

var (
	monitoringPort = regexp.MustCompile(`metric|prometheus|exporter|pprof|(^|-)(prom|health(z|checks?)?|probes?|debug|telemetry|monitor(ing)?)(port)?(-|\d|$)`)
	// requestPort overrules it, as in monitoring-ui.
	requestPort = regexp.MustCompile(`(^|-)(api|ui)(-|$)`)
	// metricsService is how charts and Kubebuilder name such a Service, whose port may be just "https".
	metricsService = regexp.MustCompile(`(^|-)metrics(-service|-svc)?$`)
)

func isMonitoringPort(name string) bool {
	return monitoringPort.MatchString(name) && !requestPort.MatchString(name)
}

// isMetricsService leaves out VictoriaMetrics, which is a database.
func isMetricsService(name string) bool {
	return metricsService.MatchString(name) && !strings.HasSuffix(name, "victoria-metrics")
}

// splitByReach sets apart the workloads that lack every port that a Service targets by name, as Kubernetes does.
// If none has one, an injected sidecar may, and all are reached.
func splitByReach(service *manifest.Service, selected []*workload) (reached, missed []*workload) {
	targets := requestTargets(service)
	for _, w := range selected {
		if slices.ContainsFunc(targets, w.answersOn) {
			reached = append(reached, w)
		} else {
			missed = append(missed, w)
		}
	}
	if len(reached) == 0 {
		return selected, nil
	}
	return reached, missed
}

// requestTargets leaves out a Service's ports for monitoring, unless it has no others.
func requestTargets(service *manifest.Service) []string {
	var all, requests []string
	for _, port := range service.Ports {
		all = append(all, port.Target)
		if !isMonitoringPort(port.Name) && !isMonitoringPort(port.Target) {
			requests = append(requests, port.Target)
		}
	}
	if len(requests) == 0 {
		return all
	}
	return requests
}

// noteMissedTwins passes over other programs, since a worker that shares its API's labels is meant to be missed.
func (c *checker) noteMissedTwins(service *manifest.Service, reached, missed []*workload) {
	for _, w := range missed {
		isTwin := func(other *workload) bool {
			return other.spot.Invited() != w.spot.Invited() && runSameProgram(w, other)
		}
		if w.replicated() && slices.ContainsFunc(reached, isTwin) {
			c.note(&w.Meta, "gets no requests from %s, since it has no port named %s", service.Ref, strings.Join(requestTargets(service), " or "))
		}
	}
}

// answersOn is true of any number, since a port need not be declared.
func (w *workload) answersOn(target string) bool {
	if _, err := strconv.Atoi(target); err == nil {
		return true
	}
	return slices.ContainsFunc(w.Template.Running(), func(c manifest.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p manifest.Port) bool { return p.Name == target })
	})
}

// onlyMonitors reports whether a Service is there only for metrics and health checks.
func onlyMonitors(service *manifest.Service, members []*workload) bool {
	if service.Exposed || len(service.Ports) == 0 {
		return false
	}
	serves := func(port manifest.ServicePort) bool {
		switch {
		case isMonitoringPort(port.Name), isMonitoringPort(port.Target):
			return false
		case isMetricsService(service.Name) && port.Number != "80" && port.Number != "443":
			return false
		default:
			// With a name of its own, the Service's port says what it is for.
			return port.Name != "" || !slices.ContainsFunc(members, func(w *workload) bool { return w.monitorsOn(port.Target) })
		}
	}
	return !slices.ContainsFunc(service.Ports, serves)
}

func (w *workload) ports() []manifest.Port {
	var ports []manifest.Port
	for _, container := range w.Template.Containers {
		ports = append(ports, container.Ports...)
	}
	return ports
}

func (w *workload) monitorsOn(target string) bool {
	return slices.ContainsFunc(w.ports(), func(p manifest.Port) bool { return p.Is(target) && isMonitoringPort(p.Name) })
}

// serves reports whether traffic depends on the Pods. Without a Service in the
// input, a declared port is the evidence, unless it is only for monitoring.
func (w *workload) serves() bool {
	return w.routed || slices.ContainsFunc(w.ports(), func(p manifest.Port) bool {
		return !isMonitoringPort(p.Name) && !slices.ContainsFunc(w.scraped, p.Is)
	})
}

// onlyMonitored reports whether the input shows what reaches the Pods, and that is only monitoring.
func (w *workload) onlyMonitored() bool {
	return !w.serves() && len(w.scraped)+len(w.ports()) > 0
}
