package manifest

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The kinds that run Pods.
const (
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	KindReplicaSet  = "ReplicaSet"
	KindRollout     = "Rollout"
	KindJob         = "Job"
	KindCronJob     = "CronJob"
	KindPod         = "Pod"
)

// Workload is an object that runs Pods from a template.
type Workload struct {
	Meta
	Replicas int
	Selector labels.Selector
	Strategy Strategy
	Template Template
	// Batch marks Pods that run to an end, and Deadline those that are made to.
	Batch, Deadline bool
}

// Strategy is how a Deployment replaces its Pods.
type Strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

type workloadSpec struct {
	Replicas              *int32          `json:"replicas"`
	Selector              json.RawMessage `json:"selector"`
	Strategy              Strategy        `json:"strategy"`
	Template              podJSON         `json:"template"`
	ActiveDeadlineSeconds *int64          `json:"activeDeadlineSeconds"`
	WorkloadRef           *struct{}       `json:"workloadRef"`
	JobTemplate           *struct {
		Spec *workloadSpec `json:"spec"`
	} `json:"jobTemplate"`
}

func decodeWorkload(o *object) (record, error) {
	var body struct {
		Spec   workloadSpec `json:"spec"`
		Status struct {
			CompletionTime string `json:"completionTime"`
		} `json:"status"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	spec, path := body.Spec, "spec.template"
	if spec.JobTemplate != nil && spec.JobTemplate.Spec != nil {
		spec, path = *spec.JobTemplate.Spec, "spec.jobTemplate.spec.template"
	}
	generated := o.controller.Kind != "" && o.Kind == KindReplicaSet || o.controller.Kind == KindCronJob
	if generated || body.Status.CompletionTime != "" || spec.WorkloadRef != nil {
		return nil, nil
	}
	w := &Workload{
		Meta:     o.Meta,
		Replicas: valueOr(spec.Replicas, 1),
		Strategy: spec.Strategy,
		Template: spec.Template.template(path + "."),
		Batch:    o.Kind == KindJob || o.Kind == KindCronJob,
		Deadline: spec.ActiveDeadlineSeconds != nil || spec.Template.Spec.ActiveDeadlineSeconds != nil,
	}
	if !w.Template.hasImage() || !w.Batch && spec.Selector == nil && len(w.Template.Labels) == 0 {
		return nil, errPatch
	}
	w.partial = spec.Selector == nil
	w.Selector = ownSelector(spec.Selector, w.Template.Labels)
	return w, nil
}

// ownSelector falls back to the template's labels, as older API versions did.
func ownSelector(raw json.RawMessage, podLabels labels.Set) labels.Selector {
	var written metav1.LabelSelector
	if json.Unmarshal(raw, &written) == nil {
		if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil && !selector.Empty() {
			return selector
		}
	}
	if len(podLabels) == 0 {
		return labels.Nothing()
	}
	return labels.SelectorFromValidatedSet(podLabels)
}

func valueOr(value *int32, fallback int) int {
	if value == nil {
		return fallback
	}
	return max(0, int(*value))
}

// Pod is a running Pod, or the manifest of a bare one.
type Pod struct {
	Meta
	Template Template
	// Controller is the Pod's owner, if it has one.
	Controller Ref
	// Down marks a Pod that is known not to be ready.
	Down bool
	// Batch marks Pods that run to an end, and Deadline those that are made to.
	Batch, Deadline bool
}

func decodePod(o *object) (record, error) {
	var body podJSON
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	ended := body.Status.Phase == corev1.PodSucceeded || body.Status.Phase == corev1.PodFailed
	if ended || body.Metadata.DeletionTimestamp != "" || o.annotations["helm.sh/hook"] != "" {
		return nil, nil
	}
	pod := &Pod{
		Meta:       o.Meta,
		Template:   body.template(""),
		Controller: o.controller,
		Down:       slices.Contains(body.Status.Conditions, condition{Type: "Ready", Status: "False"}),
		Batch:      body.Spec.RestartPolicy == corev1.RestartPolicyNever || body.Spec.RestartPolicy == corev1.RestartPolicyOnFailure,
		Deadline:   body.Spec.ActiveDeadlineSeconds != nil,
	}
	if !pod.Template.hasImage() {
		return nil, errPatch
	}
	return pod, nil
}

// Template is the part of a Pod that decides where it runs, and how it starts and stops.
type Template struct {
	PodSpec
	Labels labels.Set
	// DoNotDisrupt is set when Karpenter must leave the Pod alone, with no time limit.
	DoNotDisrupt bool
	// Path is the template's place in its object, to put before a field for Meta.At.
	Path string
}

// PodSpec is the allow-list of a Pod's spec. Environment, arguments and volumes are never read.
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
	Ports         []struct {
		Name     string `json:"name"`
		HostPort int32  `json:"hostPort"`
	} `json:"ports"`
}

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
		if c.RestartPolicy == "Always" {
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
