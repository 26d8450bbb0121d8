package manifest

import "cmp"

// Scaler is a HorizontalPodAutoscaler, one of KEDA's objects, or a Knative Service's own bounds.
type Scaler struct {
	Meta
	// TargetKind and TargetName name a workload in the Scaler's namespace.
	TargetKind, TargetName string
	Min, Max               int
	// HeldAtZero marks a ScaledObject that is paused with no Pods.
	HeldAtZero bool
	// Current is the replica count that a live HPA last saw.
	Current     int
	ScaleUpOff  bool
	Utilization []Utilization
}

// Utilization is a target given as a share of a resource's requests.
type Utilization struct {
	Resource string
	// Container is empty when the metric covers the whole Pod.
	Container string
}

type scaleTarget struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type resourceMetric struct {
	Name      string `json:"name"`
	Container string `json:"container"`
	Target    struct {
		AverageUtilization *int32 `json:"averageUtilization"`
	} `json:"target"`
	V2Beta1Utilization *int32 `json:"targetAverageUtilization"`
}

func decodeHPA(o *object) (record, error) {
	var body struct {
		Spec struct {
			Target      scaleTarget `json:"scaleTargetRef"`
			MinReplicas *int32      `json:"minReplicas"`
			MaxReplicas *int32      `json:"maxReplicas"`
			V1CPU       *int32      `json:"targetCPUUtilizationPercentage"`
			Metrics     []struct {
				Resource          *resourceMetric `json:"resource"`
				ContainerResource *resourceMetric `json:"containerResource"`
			} `json:"metrics"`
			Behavior struct {
				ScaleUp struct {
					SelectPolicy string `json:"selectPolicy"`
				} `json:"scaleUp"`
			} `json:"behavior"`
		} `json:"spec"`
		Status struct {
			CurrentReplicas int32 `json:"currentReplicas"`
		} `json:"status"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	spec := body.Spec
	if spec.Target.Name == "" || spec.MaxReplicas == nil {
		return nil, errPatch
	}
	s := &Scaler{
		Meta:       o.Meta,
		TargetKind: cmp.Or(spec.Target.Kind, KindDeployment),
		TargetName: spec.Target.Name,
		Min:        valueOr(spec.MinReplicas, 1),
		Max:        int(*spec.MaxReplicas),
		Current:    int(body.Status.CurrentReplicas),
		ScaleUpOff: spec.Behavior.ScaleUp.SelectPolicy == "Disabled",
	}
	for _, metric := range spec.Metrics {
		if m := cmp.Or(metric.Resource, metric.ContainerResource); m != nil && cmp.Or(m.Target.AverageUtilization, m.V2Beta1Utilization) != nil {
			s.Utilization = append(s.Utilization, Utilization{Resource: m.Name, Container: m.Container})
		}
	}
	// With no metric, an HPA scales on CPU. Version 1 keeps its others in an annotation.
	noMetric := len(spec.Metrics) == 0 && o.annotations["autoscaling.alpha.kubernetes.io/metrics"] == ""
	if spec.V1CPU != nil || noMetric {
		s.Utilization = append(s.Utilization, Utilization{Resource: "cpu"})
	}
	return s, nil
}

func decodeScaledObject(o *object) (record, error) {
	var body struct {
		Spec struct {
			Target scaleTarget `json:"scaleTargetRef"`
			Min    *int32      `json:"minReplicaCount"`
			Max    *int32      `json:"maxReplicaCount"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	spec := body.Spec
	if spec.Target.Name == "" {
		return nil, errPatch
	}
	return &Scaler{
		Meta:       o.Meta,
		TargetKind: cmp.Or(spec.Target.Kind, KindDeployment),
		TargetName: spec.Target.Name,
		Min:        valueOr(spec.Min, 0),
		Max:        valueOr(spec.Max, 100),
		HeldAtZero: o.annotations["autoscaling.keda.sh/paused-replicas"] == "0",
	}, nil
}

func decodeHTTPScaledObject(o *object) (record, error) {
	var body struct {
		Spec struct {
			Target struct {
				scaleTarget
				Deployment string `json:"deployment"` // the earlier form
			} `json:"scaleTargetRef"`
			Replicas struct {
				Min *int32 `json:"min"`
				Max *int32 `json:"max"`
			} `json:"replicas"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	spec := body.Spec
	name := cmp.Or(spec.Target.Name, spec.Target.Deployment)
	if name == "" {
		return nil, errPatch
	}
	return &Scaler{
		Meta:       o.Meta,
		TargetKind: cmp.Or(spec.Target.Kind, KindDeployment),
		TargetName: name,
		Min:        valueOr(spec.Replicas.Min, 0),
		Max:        valueOr(spec.Replicas.Max, 100),
	}, nil
}
