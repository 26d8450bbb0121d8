package manifest

import (
	"cmp"

	"k8s.io/apimachinery/pkg/labels"
)

// Service is a Service that selects Pods.
type Service struct {
	Meta
	Selector labels.Selector
	Ports    []ServicePort
	// Exposed marks a Service that is reached from outside the cluster.
	Exposed bool
	// Headless marks a Service with no address of its own, which may be there only for Pods to find each other.
	Headless bool
}

// ServicePort is one port of a Service. Target is the name or number of a container's port.
type ServicePort struct{ Name, Number, Target string }

func decodeService(o *object) (record, error) {
	var body struct {
		Spec struct {
			Type      string            `json:"type"`
			ClusterIP string            `json:"clusterIP"`
			Selector  map[string]string `json:"selector"`
			Ports     []struct {
				Name   string `json:"name"`
				Port   scalar `json:"port"`
				Target scalar `json:"targetPort"`
			} `json:"ports"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	spec := body.Spec
	if len(spec.Selector) == 0 || spec.Type == "ExternalName" {
		return nil, nil
	}
	service := &Service{
		Meta:     o.Meta,
		Selector: labels.SelectorFromValidatedSet(spec.Selector),
		Exposed:  spec.Type == "LoadBalancer",
		Headless: spec.ClusterIP == "None",
	}
	for _, port := range spec.Ports {
		service.Ports = append(service.Ports, ServicePort{Name: port.Name, Number: port.Port.text, Target: cmp.Or(port.Target.text, port.Port.text)})
	}
	return service, nil
}
