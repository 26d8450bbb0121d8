package simulate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Workload makes Pods.
type Workload struct {
	Namespace, Name string
	// App is the Pods' app label.
	App string

	cluster *Cluster
	kind    fact.OwnerKind
	made    int
}

// Workload names a workload of any kind. It writes no entry.
func (c *Cluster) Workload(kind fact.OwnerKind, namespace, name string) *Workload {
	return &Workload{Namespace: namespace, Name: name, App: name, cluster: c, kind: kind}
}

// Pod is one Pod. Its methods write what happens to it, and return it for the next.
type Pod struct {
	Namespace, Name, UID string

	cluster    *Cluster
	metadata   object
	node       *Node
	status     object
	conditions map[string]object
	deleted    bool
}

// Create creates a Pod that is not yet bound.
func (w *Workload) Create(at time.Duration) *Pod {
	c := w.cluster
	p := &Pod{Namespace: w.Namespace, UID: c.newUID(), cluster: c, status: object{"phase": "Pending"}, conditions: map[string]object{}}
	owner, kind, labels := w.Name, string(w.kind), object{"app": w.App}
	if w.kind == fact.Deployment {
		hash := fact.NewID(w.Name)[:9]
		owner, kind, labels["pod-template-hash"] = w.Name+"-"+hash, "ReplicaSet", hash
	}
	p.metadata = object{
		"namespace": p.Namespace, "uid": p.UID, "creationTimestamp": c.seconds(at), "labels": labels,
		"annotations": object{"example.com/token": Secret}, "ownerReferences": []object{{"kind": kind, "name": owner, "controller": true}},
	}
	switch w.kind {
	case fact.BarePod:
		p.Name = w.Name
		delete(p.metadata, "ownerReferences")
	case fact.StatefulSet:
		p.Name = fmt.Sprintf("%s-%d", w.Name, w.made)
	default:
		p.Name = owner + "-" + fact.NewID(w.Namespace, w.Name, fmt.Sprint(w.made))[:5]
	}
	p.metadata["name"] = p.Name
	w.made++
	c.pods = append(c.pods, p)
	c.call(at, "system:serviceaccount:kube-system:controller", "pods.create", "namespaces/"+p.Namespace+"/pods", nil, p.object())
	return p
}

// Run creates a Pod on a Node, and has it ready two seconds later.
func (w *Workload) Run(node *Node, at time.Duration) *Pod {
	return w.Create(at).Bind(node, at+10*time.Millisecond).Ready(at + 2*time.Second)
}

func (p *Pod) path() string { return "namespaces/" + p.Namespace + "/pods/" + p.Name }

func (p *Pod) object() object {
	spec := object{"containers": []object{{"name": "app", "env": []object{{"name": "PASSWORD", "value": Secret}}}}}
	if p.node != nil {
		spec["nodeName"] = p.node.Name
	}
	status := maps.Clone(p.status)
	conditions := []object{}
	for _, name := range slices.Sorted(maps.Keys(p.conditions)) {
		conditions = append(conditions, p.conditions[name])
	}
	status["conditions"] = conditions
	return object{"apiVersion": "v1", "kind": "Pod", "metadata": p.metadata, "spec": spec, "status": status}
}

func (p *Pod) condition(name, status, reason string, at time.Duration) object {
	p.conditions[name] = object{"type": name, "status": status, "reason": reason, "lastTransitionTime": p.cluster.seconds(at)}
	return p.conditions[name]
}

// Bind has the scheduler place the Pod.
func (p *Pod) Bind(node *Node, at time.Duration) *Pod {
	p.node = node
	p.condition("PodScheduled", "True", "", at)
	p.cluster.call(at, "system:kube-scheduler", "pods.binding.create", p.path()+"/binding",
		object{"kind": "Binding", "metadata": object{"name": p.Name, "uid": p.UID}, "target": object{"kind": "Node", "name": node.Name}},
		object{"kind": "Status", "status": "Success", "code": 201})
	return p
}

func (p *Pod) patch(at time.Duration, phase, reason string, conditions ...object) *Pod {
	p.status = object{"phase": phase, "reason": reason}
	p.cluster.call(at, p.node.kubelet(), "pods.status.patch", p.path()+"/status",
		object{"metadata": object{"uid": p.UID}, "status": object{"phase": phase, "reason": reason, "conditions": conditions}}, nil)
	return p
}

// Ready has the kubelet report the Pod ready.
func (p *Pod) Ready(at time.Duration) *Pod {
	return p.patch(at, "Running", "", p.condition("Ready", "True", "", at))
}

// NotReady has the kubelet report the Pod running but not ready.
func (p *Pod) NotReady(at time.Duration) *Pod {
	return p.patch(at, "Running", "", p.condition("Ready", "False", "", at))
}

// Complete has the Pod finish by itself.
func (p *Pod) Complete(at time.Duration) *Pod {
	return p.patch(at, "Succeeded", "", p.condition("Ready", "False", "PodCompleted", at))
}

// ShutDown has the Node's graceful shutdown end the Pod.
func (p *Pod) ShutDown(at time.Duration) *Pod {
	return p.patch(at, "Failed", "Terminated", p.condition("Ready", "False", "", at), p.condition("DisruptionTarget", "True", "TerminationByKubelet", at))
}

// Refuse has a Node that is shutting down turn the Pod away.
func (p *Pod) Refuse(at time.Duration) *Pod { return p.patch(at, "Failed", "NodeShutdown") }

// Evict evicts the Pod by name, as kubectl drain does.
func (p *Pod) Evict(at time.Duration) *Pod {
	p.cluster.call(at, "admin@example.com", "pods.eviction.create", p.path()+"/eviction",
		object{"kind": "Eviction", "metadata": object{"name": p.Name}}, object{"kind": "Status", "status": "Success", "code": 201})
	return p
}

// Delete deletes the Pod. With a grace above zero it runs on, until a second Delete without one.
func (p *Pod) Delete(at, grace time.Duration) *Pod {
	p.deleted = grace == 0
	p.metadata["deletionTimestamp"], p.metadata["deletionGracePeriodSeconds"] = p.cluster.seconds(at+grace), int(grace.Seconds())
	p.cluster.call(at, "system:serviceaccount:kube-system:controller", "pods.delete", p.path(), nil, p.object())
	return p
}
