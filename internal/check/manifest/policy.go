package manifest

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PDB is a PodDisruptionBudget.
type PDB struct {
	Meta
	Selector                     labels.Selector
	MinAvailable, MaxUnavailable *intstr.IntOrString
	// Managed marks a budget that a controller made, and will remove with its Pods.
	Managed bool
}

func decodePDB(o *object) (record, error) {
	var body struct {
		Spec struct {
			Selector       *metav1.LabelSelector `json:"selector"`
			MinAvailable   *intstr.IntOrString   `json:"minAvailable"`
			MaxUnavailable *intstr.IntOrString   `json:"maxUnavailable"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(body.Spec.Selector)
	if err != nil {
		return nil, &fieldError{path: "spec.selector", want: "a valid label selector"}
	}
	// An empty selector means the whole namespace in policy/v1, and nothing before it.
	if selector.Empty() && o.version == "policy/v1beta1" {
		selector = labels.Nothing()
	}
	o.partial = body.Spec.Selector == nil
	return &PDB{
		Meta:           o.Meta,
		Selector:       selector,
		MinAvailable:   body.Spec.MinAvailable,
		MaxUnavailable: body.Spec.MaxUnavailable,
		Managed:        o.controller.Kind != "",
	}, nil
}

// LimitRange gives requests to the containers in its namespace that have none.
type LimitRange struct {
	Meta
	Defaults []Resources
}

func decodeLimitRange(o *object) (record, error) {
	var body struct {
		Spec struct {
			Limits []struct {
				Type           string                     `json:"type"`
				Default        map[string]json.RawMessage `json:"default"`
				DefaultRequest map[string]json.RawMessage `json:"defaultRequest"`
				Min            map[string]json.RawMessage `json:"min"`
				Max            map[string]json.RawMessage `json:"max"`
			} `json:"limits"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	r := &LimitRange{Meta: o.Meta}
	for _, limit := range body.Spec.Limits {
		if limit.Type == "Container" {
			// The API server turns the bounds into defaults where none are given.
			r.Defaults = append(r.Defaults,
				Resources{Requests: limit.DefaultRequest, Limits: limit.Default},
				Resources{Requests: limit.Min, Limits: limit.Max})
		}
	}
	return r, nil
}
