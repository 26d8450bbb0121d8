package check

import (
	"regexp"
	"slices"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

var (
	monitoringPort = regexp.MustCompile(`metric|prometheus|(^|-)prom(-|$)|health|probe|pprof|debug|telemetry|monitor|exporter`)
	// metricsService is how charts and Kubebuilder name such a Service, whose port may be just "https".
	metricsService = regexp.MustCompile(`(^|-)metrics(-service|-svc)?$`)
)

// onlyMonitors reports whether a Service is there only for metrics and health checks.
func onlyMonitors(service *manifest.Service, members []*workload) bool {
	if service.Exposed || len(service.Ports) == 0 {
		return false
	}
	serves := func(port manifest.ServicePort) bool {
		switch {
		case monitoringPort.MatchString(port.Name), monitoringPort.MatchString(port.Target):
			return false
		case metricsService.MatchString(service.Name) && port.Number != "80" && port.Number != "443":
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
	return slices.ContainsFunc(w.ports(), func(p manifest.Port) bool { return p.Is(target) && monitoringPort.MatchString(p.Name) })
}

// serves reports whether traffic depends on the Pods. Without a Service in the
// input, a declared port is the evidence, unless it is only for monitoring.
func (w *workload) serves() bool {
	return w.routed || slices.ContainsFunc(w.ports(), func(p manifest.Port) bool {
		return !monitoringPort.MatchString(p.Name) && !slices.ContainsFunc(w.scraped, p.Is)
	})
}

// onlyMonitored reports whether the input shows what reaches the Pods, and that is only monitoring.
func (w *workload) onlyMonitored() bool {
	return !w.serves() && len(w.scraped)+len(w.ports()) > 0
}
