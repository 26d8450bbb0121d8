package simulate

import (
	"maps"
	"slices"
	"time"
)

// Pod is one Pod. Its methods write what happens to it, and return it for the next.
type Pod struct {
	Namespace, Name, UID string

	cluster       *Cluster
	metadata      object
	restartPolicy string
	node          *Node
	status        object
	conditions    map[string]object
	deleted       bool
}

func (p *Pod) path() string { return "namespaces/" + p.Namespace + "/pods/" + p.Name }

func (p *Pod) object() object {
	spec := object{"containers": []object{{"name": "app", "env": []object{{"name": "PASSWORD", "value": Secret}}}}}
	if p.restartPolicy != "" {
		spec["restartPolicy"] = p.restartPolicy
	}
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

// Unschedulable has the scheduler say why it can place the Pod nowhere.
// After the first time, its patch holds only the message.
func (p *Pod) Unschedulable(at time.Duration, schedulerMessage string) *Pod {
	change := object{"type": "PodScheduled"}
	if p.conditions["PodScheduled"] == nil {
		change = p.condition("PodScheduled", "False", "Unschedulable", at)
	}
	change["message"] = schedulerMessage
	p.conditions["PodScheduled"]["message"] = schedulerMessage
	p.cluster.call(at, "system:kube-scheduler", "pods.status.patch", p.path()+"/status",
		object{"status": object{"conditions": []object{change}}}, p.object())
	return p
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

// Waiting has the kubelet report why the Pod's container does not run, such as ImagePullBackOff.
func (p *Pod) Waiting(at time.Duration, reason string) *Pod {
	containers := []object{{"name": "app", "state": object{"waiting": object{"reason": reason, "message": Secret}}}}
	p.status["containerStatuses"] = containers
	change := object{"containerStatuses": containers}
	if p.conditions["Ready"]["status"] != "False" {
		change["conditions"] = []object{p.condition("Ready", "False", "ContainersNotReady", at)}
	}
	p.cluster.call(at, p.node.kubelet(), "pods.status.patch", p.path()+"/status",
		object{"metadata": object{"uid": p.UID}, "status": change}, nil)
	return p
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
	p.cluster.call(at, administrator, "pods.eviction.create", p.path()+"/eviction",
		object{"kind": "Eviction", "metadata": object{"name": p.Name}}, object{"kind": "Status", "status": "Success", "code": 201})
	return p
}

// Delete deletes the Pod. With a grace above zero it runs on, until a second Delete without one.
func (p *Pod) Delete(at, grace time.Duration) *Pod { return p.deleteAs(someController, at, grace) }

// ScaleDown has the ReplicaSet controller delete the Pod, and its kubelet remove it a second later.
// A Pod without a Node goes at once.
func (p *Pod) ScaleDown(at time.Duration) *Pod {
	if p.node == nil {
		return p.deleteAs(replicaSetController, at, 0)
	}
	p.deleteAs(replicaSetController, at, 30*time.Second)
	return p.deleteAs(p.node.kubelet(), at+time.Second, 0)
}

// Retire has the StatefulSet controller begin to delete the Pod.
func (p *Pod) Retire(at time.Duration) *Pod {
	return p.deleteAs(statefulSetController, at, 30*time.Second)
}

func (p *Pod) deleteAs(user string, at, grace time.Duration) *Pod {
	p.deleted = grace == 0
	p.metadata["deletionTimestamp"], p.metadata["deletionGracePeriodSeconds"] = p.cluster.seconds(at+grace), int(grace.Seconds())
	p.cluster.call(at, user, "pods.delete", p.path(), nil, p.object())
	return p
}
