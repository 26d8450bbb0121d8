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
	// KindKnativeService is our name for Knative's Service, which is a workload.
	KindKnativeService = "KnativeService"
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
	// Job is set for Jobs and CronJobs.
	Job *Job
	// HasVolumeClaims marks a StatefulSet whose Pods each have a disk, and FirstOrdinal is the number of its first Pod.
	HasVolumeClaims bool
	FirstOrdinal    int
	// Scaler is set for a kind that scales itself.
	Scaler *Scaler
	// TemplateFrom is the workload that holds the Template, if it is another.
	TemplateFrom *Meta

	// borrows is a Rollout's workloadRef.
	borrows *workloadRef
}

// Strategy is how a Deployment replaces its Pods.
type Strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
	rolloutStrategy
}

type workloadSpec struct {
	Replicas              *int32          `json:"replicas"`
	Selector              json.RawMessage `json:"selector"`
	Strategy              Strategy        `json:"strategy"`
	Template              podJSON         `json:"template"`
	ActiveDeadlineSeconds *int64          `json:"activeDeadlineSeconds"`
	WorkloadRef           *workloadRef    `json:"workloadRef"`
	VolumeClaims          []struct{}      `json:"volumeClaimTemplates"`
	Ordinals              struct {
		Start *int32 `json:"start"`
	} `json:"ordinals"`
	JobTemplate *struct {
		Spec *workloadSpec `json:"spec"`
	} `json:"jobTemplate"`
}

func decodeWorkload(o *object) (record, error) {
	var body struct {
		Spec   workloadSpec `json:"spec"`
		Status struct {
			CompletionTime string      `json:"completionTime"`
			Conditions     []condition `json:"conditions"`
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
	ended := body.Status.CompletionTime != "" || slices.Contains(body.Status.Conditions, condition{Type: "Failed", Status: "True"})
	if generated || ended {
		return nil, nil
	}
	w := &Workload{
		Meta:     o.Meta,
		Replicas: valueOr(spec.Replicas, 1),
		Strategy: spec.Strategy,
		Template: spec.Template.template(path + "."),
		Batch:    o.Kind == KindJob || o.Kind == KindCronJob,
		Deadline: spec.ActiveDeadlineSeconds != nil || spec.Template.Spec.ActiveDeadlineSeconds != nil,

		HasVolumeClaims: len(spec.VolumeClaims) > 0,
		FirstOrdinal:    valueOr(spec.Ordinals.Start, 0),
		borrows:         spec.WorkloadRef,
	}
	whole := w.Template.hasImage() && (w.Batch || spec.Selector != nil || len(w.Template.Labels) > 0)
	if !whole && w.borrows == nil {
		return nil, errPatch
	}
	if o.Name == "" {
		return nil, errNoName
	}
	w.partial = spec.Selector == nil && w.borrows == nil
	w.Selector = ownSelector(spec.Selector, w.Template.Labels)
	if w.Batch {
		w.Job = decodeJob(o)
	} else if o.Kind != KindDaemonSet {
		w.Template.readSettings(o)
	}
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
	if o.Name == "" {
		return nil, errNoName
	}
	return pod, nil
}
