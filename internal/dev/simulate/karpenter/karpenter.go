// Package karpenter plays a made-up cluster that Karpenter manages, for the demo and tests.
package karpenter

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	events "k8s.io/apimachinery/pkg/watch"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/watch"
)

// fields is a part of an object's JSON.
type fields = map[string]any

// Cluster gives a mirror the objects that a watch would bring.
type Cluster struct {
	origin, now time.Time
	mirror      *watch.Mirror
	pool        string
	objects     int
	err         error
}

// New returns an empty cluster whose changes go to the mirror. Its times count from origin.
func New(origin time.Time, mirror *watch.Mirror) *Cluster {
	return &Cluster{origin: origin, mirror: mirror}
}

// At sets the time of the changes that follow.
func (k *Cluster) At(offset time.Duration) *Cluster {
	k.now = k.origin.Add(offset)
	return k
}

// Take lets time pass, and returns the facts that the mirror has made.
func (k *Cluster) Take(until time.Duration) ([]fact.Fact, error) {
	k.mirror.Pulse(k.At(until).now)
	return k.mirror.Take(k.now), k.err
}

func (k *Cluster) send(resource watch.Resource, event events.EventType, metadata, spec, status fields) {
	object, encodeErr := json.Marshal(fields{"metadata": metadata, "spec": spec, "status": status})
	change, err := watch.Trim(resource, event, object)
	k.err = errors.Join(k.err, encodeErr, err)
	k.mirror.Apply(k.now, change)
}

func (k *Cluster) stamp() string { return k.now.UTC().Format(time.RFC3339) }

func (k *Cluster) metadata(name string) fields {
	k.objects++
	return fields{"name": name, "uid": fmt.Sprintf("00000000-0000-4000-8000-%012d", k.objects), "creationTimestamp": k.stamp()}
}

func (k *Cluster) holds(condition, reason string) fields {
	return fields{"type": condition, "status": "True", "reason": reason, "message": reason, "lastTransitionTime": k.stamp()}
}

// Pool creates the NodePool of the Nodes that follow. It sets no budgets.
func (k *Cluster) Pool(name string) {
	k.pool = name
	k.send(watch.NodePools, events.Added, k.metadata(name), nil, nil)
}

// Claimed is a Node and its NodeClaim.
type Claimed struct {
	*Cluster
	name                  string
	node, claim           fields
	nodeSpec, claimStatus fields
	tenants               []*Tenant
}

// Node launches an on-demand Node.
func (k *Cluster) Node(name, zone string) *Claimed {
	n := &Claimed{
		Cluster: k, name: name, node: k.metadata(name), claim: k.metadata(fmt.Sprintf("%s-%d", k.pool, k.objects)),
		nodeSpec: fields{}, claimStatus: fields{"nodeName": name},
	}
	n.node["labels"] = fields{
		"karpenter.sh/nodepool": k.pool, "karpenter.sh/initialized": "true", "karpenter.sh/capacity-type": "on-demand",
		"topology.kubernetes.io/zone": zone, "node.kubernetes.io/instance-type": "m6i.xlarge",
	}
	n.publish(events.Added)
	return n
}

func (n *Claimed) publish(event events.EventType) {
	n.send(watch.NodeClaims, event, n.claim, fields{"expireAfter": "720h"}, n.claimStatus)
	n.send(watch.Nodes, event, n.node, n.nodeSpec, fields{"conditions": []fields{n.holds("Ready", "KubeletReady")}})
}

// Choose marks the Node for a voluntary disruption.
func (n *Claimed) Choose(reason string) {
	n.nodeSpec["taints"] = []fields{{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}}
	n.claimStatus["conditions"] = []fields{n.holds("DisruptionReason", reason)}
	n.publish(events.Modified)
}

// Delete deletes the NodeClaim and the Node, which a finalizer keeps.
func (n *Claimed) Delete() {
	for _, metadata := range []fields{n.claim, n.node} {
		metadata["deletionTimestamp"], metadata["finalizers"] = n.stamp(), []string{"karpenter.sh/termination"}
	}
	n.publish(events.Modified)
}

// Drain evicts all but DaemonSet Pods, and returns them.
func (n *Claimed) Drain() (evicted []*Tenant) {
	const grace = 30
	for _, pod := range n.tenants {
		if pod.Kind != fact.DaemonSet {
			pod.meta["deletionTimestamp"], pod.meta["deletionGracePeriodSeconds"] = n.now.Add(grace*time.Second).UTC().Format(time.RFC3339), grace
			pod.conditions = append(pod.conditions, n.holds("DisruptionTarget", "EvictionByEvictionAPI"))
			pod.publish(events.Modified)
			evicted = append(evicted, pod)
		}
	}
	return evicted
}

// Terminate removes the Node with whatever is left on it.
func (n *Claimed) Terminate() {
	for _, pod := range n.tenants {
		pod.publish(events.Deleted)
	}
	n.publish(events.Deleted)
}

// Tenant is a Pod on a Claimed Node.
type Tenant struct {
	Kind                fact.OwnerKind
	Namespace, Workload string

	host       *Claimed
	meta       fields
	conditions []fields
}

// Run starts a workload's Pod on the Node. It is not ready yet.
func (n *Claimed) Run(kind fact.OwnerKind, namespace, workload string) *Tenant {
	const hash = "6d4b9c7f8"
	ownerKind, owner := string(kind), workload
	if kind == fact.Deployment {
		ownerKind, owner = "ReplicaSet", workload+"-"+hash
	}
	pod := &Tenant{Kind: kind, Namespace: namespace, Workload: workload, host: n, meta: n.metadata(owner + "-" + fact.NewID(owner, fmt.Sprint(n.objects))[:5])}
	pod.meta["namespace"], pod.meta["labels"] = namespace, fields{"pod-template-hash": hash}
	pod.meta["ownerReferences"] = []fields{{"kind": ownerKind, "name": owner, "controller": true}}
	n.tenants = append(n.tenants, pod)
	pod.publish(events.Added)
	return pod
}

// Ready makes the Pod ready.
func (p *Tenant) Ready() {
	p.conditions = []fields{p.host.holds("Ready", "")}
	p.publish(events.Modified)
}

func (p *Tenant) publish(event events.EventType) {
	p.host.send(watch.Pods, event, p.meta, fields{"nodeName": p.host.name}, fields{"phase": "Running", "conditions": p.conditions})
}
