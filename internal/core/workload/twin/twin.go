// Package twin says which Deployments stand in for each other, so that the pipeline and `check` count the same
// services. It is apart from package workload, which reads dips, because dips need it too.
package twin

import (
	"cmp"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Labels are the Pod labels that tie twins together: app, and app.kubernetes.io's name, instance and component.
type Labels struct{ App, Name, Instance, Component string }

// LabelsIn picks them from all of a Pod's labels.
func LabelsIn(labels map[string]string) Labels {
	return Labels{
		App:       labels["app"],
		Name:      labels["app.kubernetes.io/name"],
		Instance:  labels["app.kubernetes.io/instance"],
		Component: labels["app.kubernetes.io/component"],
	}
}

// Key is what twins have in common. A Spot and a standard Deployment of one
// namespace with equal Keys are one service, unless App is empty.
type Key struct{ App, Instance, Component string }

// Key joins the component to a chart's name, because a chart's API and its
// workers share that name and do not stand in for each other.
func (l Labels) Key() Key {
	key := Key{App: cmp.Or(l.App, l.Name), Instance: l.Instance, Component: l.Component}
	if l.App == "" && l.Name != "" && l.Component != "" {
		key.App += "/" + l.Component
	}
	return key
}

// KeyOf returns the Key that a Pod's facts were stored with.
func KeyOf(owner fact.Owner) Key {
	return Key{App: owner.App, Instance: owner.Instance, Component: owner.Component}
}

// ServiceName is the name that the twins go by together.
func (k Key) ServiceName() string {
	name, _, _ := strings.Cut(k.App, "/") // The rest is the component.
	return name
}
