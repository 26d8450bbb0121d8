package manifest

import (
	"cmp"
	"math"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
)

const knativeGroup = "serving.knative.dev"

func decodeKnativeService(o *object) (record, error) {
	var body struct {
		Spec struct {
			Template *podJSON `json:"template"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	pod := body.Spec.Template
	// In a cluster, the Deployment that Knative made stands for it.
	if pod == nil || o.Stored {
		return nil, nil
	}
	w := &Workload{Meta: o.Meta, Template: pod.template("spec.template.")}
	if !w.Template.hasImage() {
		return nil, errPatch
	}
	if o.Name == "" {
		return nil, errNoName
	}
	own := labels.Set{knativeGroup + "/service": o.Name, knativeGroup + "/configuration": o.Name}
	w.Template.Labels = labels.Merge(w.Template.Labels, own)
	w.Selector = labels.SelectorFromValidatedSet(own)

	bound := func(name, olderName string) int {
		const prefix = "autoscaling.knative.dev/"
		annotations := pod.Metadata.Annotations
		number, _ := strconv.ParseUint(cmp.Or(annotations[prefix+name], annotations[prefix+olderName]), 10, 31) // 0 is the default of both
		return int(number)
	}
	w.Scaler = &Scaler{Meta: o.Meta, Min: bound("min-scale", "minScale"), Max: cmp.Or(bound("max-scale", "maxScale"), math.MaxInt32)}
	return w, nil
}
