package manifest

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Template is the part of a Pod that decides where it runs, and how it starts and stops.
type Template struct {
	PodSpec
	Labels labels.Set
	// DoNotDisrupt is set when Karpenter must leave the Pod alone, with no time limit.
	DoNotDisrupt bool
	// Path is the template's place in its object, to put before a field for Meta.At.
	Path string
}

// PodSpec is the allow-list of a Pod's spec. Of its environment and arguments, only digests are kept.
type PodSpec struct {
	NodeName       string                            `json:"nodeName"`
	HostNetwork    bool                              `json:"hostNetwork"`
	NodeSelector   map[string]string                 `json:"nodeSelector"`
	Affinity       corev1.Affinity                   `json:"affinity"`
	Tolerations    []corev1.Toleration               `json:"tolerations"`
	Spread         []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	GraceSeconds   *int64                            `json:"terminationGracePeriodSeconds"`
	Containers     []Container                       `json:"containers"`
	InitContainers []Container                       `json:"initContainers"`
	ReadinessGates []struct{}                        `json:"readinessGates"`
	Resources      Resources                         `json:"resources"`
	RestartPolicy  corev1.RestartPolicy              `json:"restartPolicy"`

	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds"`
}

// Container is the allow-list of a container.
type Container struct {
	Name          string    `json:"name"`
	Image         string    `json:"image"`
	RestartPolicy string    `json:"restartPolicy"`
	Resources     Resources `json:"resources"`
	Readiness     *Probe    `json:"readinessProbe"`
	Startup       *Probe    `json:"startupProbe"`
	Ports         []Port    `json:"ports"`
	Lifecycle     Lifecycle `json:"lifecycle"`
	// Settings are read only for workloads that can have a twin.
	Settings Settings `json:"-"`
}

// IsSidecar reports whether an init container stays up beside the others.
func (c Container) IsSidecar() bool { return c.RestartPolicy == "Always" }

// Port is a port that a container declares.
type Port struct {
	Name     string `json:"name"`
	Number   scalar `json:"containerPort"`
	HostPort int32  `json:"hostPort"`
}

// Is reports whether a name or a number, as in a targetPort, means this port.
func (p Port) Is(target string) bool { return target == p.Name || target == p.Number.text }

// Probe is the timing of a probe.
type Probe struct {
	InitialDelaySeconds int32 `json:"initialDelaySeconds"`
	PeriodSeconds       int32 `json:"periodSeconds"`
	FailureThreshold    int32 `json:"failureThreshold"`
}

// Resources says which resources have an amount, whatever the amount is.
type Resources struct {
	Requests map[string]json.RawMessage `json:"requests"`
	Limits   map[string]json.RawMessage `json:"limits"`
}

// Requested reports whether a resource has a request. A lone limit becomes one.
func (r Resources) Requested(resource string) bool {
	return r.Requests[resource] != nil || r.Limits[resource] != nil
}

// Running returns the containers that stay up: the ordinary ones, then sidecars.
func (t *Template) Running() []Container {
	running := slices.Clip(t.Containers)
	for _, c := range t.InitContainers {
		if c.IsSidecar() {
			running = append(running, c)
		}
	}
	return running
}

func (t *Template) hasImage() bool {
	return slices.ContainsFunc(t.Containers, func(c Container) bool { return c.Image != "" })
}

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// podJSON is a Pod or a Pod template.
type podJSON struct {
	Metadata struct {
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
		DeletionTimestamp string            `json:"deletionTimestamp"`
	} `json:"metadata"`
	Spec   PodSpec `json:"spec"`
	Status struct {
		Phase      corev1.PodPhase `json:"phase"`
		Conditions []condition     `json:"conditions"`
	} `json:"status"`
}

func (p podJSON) template(path string) Template {
	return Template{
		PodSpec:      p.Spec,
		Labels:       p.Metadata.Labels,
		DoNotDisrupt: p.Metadata.Annotations[doNotDisrupt] == "true",
		Path:         path,
	}
}
