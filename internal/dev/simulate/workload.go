package simulate

import (
	"fmt"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	administrator         = "admin@example.com"
	someController        = "system:serviceaccount:kube-system:controller"
	replicaSetController  = "system:serviceaccount:kube-system:replicaset-controller"
	statefulSetController = "system:serviceaccount:kube-system:statefulset-controller"
)

// Workload makes Pods.
type Workload struct {
	Namespace, Name string
	// App, Instance and Component are the Pods' labels. The last two are left out when empty.
	App, Instance, Component string
	// RunsToCompletion gives the Pods the restart policy Never.
	RunsToCompletion bool

	cluster  *Cluster
	kind     fact.OwnerKind
	made     int
	rollouts int
}

// Workload names a workload of any kind. It writes no entry.
func (c *Cluster) Workload(kind fact.OwnerKind, namespace, name string) *Workload {
	return &Workload{Namespace: namespace, Name: name, App: name, cluster: c, kind: kind}
}

// RollOut gives the later Pods of a Deployment or Rollout a new template. It writes no entry.
func (w *Workload) RollOut() { w.rollouts++ }

// Create creates a Pod that is not yet bound.
func (w *Workload) Create(at time.Duration) *Pod {
	name := w.nextPodName()
	w.made++
	return w.create(name, at)
}

// Recreate creates a Pod with the name of an earlier one, as a StatefulSet does. It is not yet bound.
func (w *Workload) Recreate(earlier *Pod, at time.Duration) *Pod { return w.create(earlier.Name, at) }

// Run creates a Pod on a Node, and has it ready two seconds later.
func (w *Workload) Run(node *Node, at time.Duration) *Pod {
	return w.Create(at).Bind(node, at+10*time.Millisecond).Ready(at + 2*time.Second)
}

// Refuse has a quota refuse the creation of a Pod.
func (w *Workload) Refuse(at time.Duration) {
	const permissionDenied = 7
	message := fmt.Sprintf("pods %q is forbidden: exceeded quota: %s", w.nextPodName(), Secret)
	request := w.template().object()
	response := object{"kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403, "message": message}
	payload := callPayload(someController, "pods.create", w.podsPath(), request, response)
	payload["status"] = object{"code": permissionDenied, "message": message}
	w.cluster.write(at, "activity", w.cluster.resource(), payload)
}

func (w *Workload) create(name string, at time.Duration) *Pod {
	c, p := w.cluster, w.template()
	p.Name, p.UID = name, c.newUID()
	p.metadata["name"], p.metadata["uid"] = p.Name, p.UID
	p.metadata["creationTimestamp"] = c.seconds(at)
	c.pods = append(c.pods, p)
	c.call(at, someController, "pods.create", w.podsPath(), nil, p.object())
	return p
}

func (w *Workload) podsPath() string { return "namespaces/" + w.Namespace + "/pods" }

// template is a Pod as its controller asks for it.
func (w *Workload) template() *Pod {
	p := &Pod{Namespace: w.Namespace, cluster: w.cluster, status: object{"phase": "Pending"}, conditions: map[string]object{}}
	p.metadata = object{"namespace": w.Namespace, "labels": w.labels(), "annotations": object{"example.com/token": Secret}}
	if w.kind != fact.BarePod {
		kind, name := w.controller()
		p.metadata["ownerReferences"] = []object{{"kind": kind, "name": name, "controller": true}}
	}
	if w.RunsToCompletion {
		p.restartPolicy = "Never"
	}
	return p
}

func (w *Workload) labels() object {
	labels := object{"app": w.App}
	if w.Instance != "" {
		labels["app.kubernetes.io/instance"] = w.Instance
	}
	if w.Component != "" {
		labels["app.kubernetes.io/component"] = w.Component
	}
	if w.kind == fact.Deployment {
		labels["pod-template-hash"] = w.templateHash()
	}
	if w.kind == fact.Rollout {
		labels["rollouts-pod-template-hash"] = w.templateHash()
	}
	return labels
}

// controller is the Pods' direct owner.
func (w *Workload) controller() (kind fact.OwnerKind, name string) {
	if w.kind == fact.Deployment || w.kind == fact.Rollout {
		return fact.ReplicaSet, w.Name + "-" + w.templateHash()
	}
	return w.kind, w.Name
}

func (w *Workload) templateHash() string {
	if w.rollouts == 0 {
		return fact.NewID(w.Name)[:9]
	}
	return fact.NewID(w.Name, fmt.Sprint(w.rollouts))[:9]
}

func (w *Workload) nextPodName() string {
	switch w.kind {
	case fact.BarePod:
		return w.Name
	case fact.StatefulSet:
		return fmt.Sprintf("%s-%d", w.Name, w.made)
	default:
		_, controller := w.controller()
		return controller + "-" + fact.NewID(w.Namespace, w.Name, fmt.Sprint(w.made))[:5]
	}
}
