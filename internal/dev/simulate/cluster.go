// Package simulate writes the Cloud Logging entries of a made-up GKE cluster, for
// the demo, tests and benchmarks. Times are offsets from the cluster's origin.
package simulate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Secret is in the environment and annotations of every Pod, and must never come out of nodefall.
const Secret = "s3cret-that-must-not-leave-the-parser"

// object is a JSON object.
type object = map[string]any

// Cluster collects the entries of what is done to it.
type Cluster struct {
	ID     fact.Cluster
	Origin time.Time
	// Upstream has calls written as audit.k8s.io events, which name no cluster.
	Upstream bool
	// MachineType is that of the Nodes that are created from now on. It is e2-standard-4 if empty.
	MachineType string

	entries [][]byte
	serial  int
	nodes   []*Node
	pods    []*Pod
}

// New returns the cluster acme/asia-northeast3/NAME.
func New(name string, origin time.Time) *Cluster {
	return &Cluster{ID: fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: name}, Origin: origin.UTC()}
}

// Take returns the entries written since it was last called.
func (c *Cluster) Take() [][]byte {
	entries := c.entries
	c.entries = nil
	return entries
}

// Zone is the cluster's zone with the given letter.
func (c *Cluster) Zone(letter string) string { return c.ID.Location + "-" + letter }

// Pulses writes a renewal of the scheduler's lease every ten seconds.
func (c *Cluster) Pulses(from, to time.Duration) {
	for at := from; at <= to; at += 10 * time.Second {
		c.write(at, "activity", c.resource(), object{
			"methodName":   "io.k8s.coordination.v1.leases.update",
			"resourceName": "coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler",
		})
	}
}

// Snapshot lists the Nodes and Pods that have not been deleted, as kubectl would.
func (c *Cluster) Snapshot() []byte {
	var items []object
	for _, node := range slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return n.deleted }) {
		items = append(items, node.object())
	}
	for _, pod := range slices.DeleteFunc(slices.Clone(c.pods), func(p *Pod) bool { return p.deleted }) {
		items = append(items, pod.object())
	}
	return encode(object{"apiVersion": "v1", "kind": "List", "items": items})
}

// ForgetDeleted keeps a long story's memory from growing.
func (c *Cluster) ForgetDeleted() {
	c.nodes = slices.DeleteFunc(c.nodes, func(n *Node) bool { return n.deleted })
	c.pods = slices.DeleteFunc(c.pods, func(p *Pod) bool { return p.deleted })
}

func (c *Cluster) newUID() string {
	c.serial++
	id := fact.NewID(c.ID.String(), c.Origin.String(), fmt.Sprint(c.serial))
	return fmt.Sprintf("%s-%s-%s-%s-%s%08x", id[:8], id[8:12], id[12:16], id[16:20], id[20:], c.serial)
}

// seconds is a time as it appears inside an object.
func (c *Cluster) seconds(at time.Duration) string { return c.Origin.Add(at).Format(time.RFC3339) }

func (c *Cluster) resource() object {
	return object{"type": "k8s_cluster", "labels": object{"project_id": c.ID.Project, "location": c.ID.Location, "cluster_name": c.ID.Name}}
}

// call writes a successful call such as pods.binding.create on core/v1/PATH.
func (c *Cluster) call(at time.Duration, user, method, path string, request, response object) {
	c.write(at, "activity", c.resource(), callPayload(user, method, path, request, response))
}

func callPayload(user, method, path string, request, response object) object {
	payload := object{
		"serviceName": "k8s.io", "methodName": "io.k8s.core.v1." + method, "resourceName": "core/v1/" + path,
		"authenticationInfo": object{"principalEmail": user}, "status": object{},
	}
	if request != nil {
		payload["request"] = request
	}
	if response != nil {
		payload["response"] = response
	}
	return payload
}

func (c *Cluster) write(at time.Duration, log string, resource, payload object) {
	if c.Upstream && log == "activity" {
		c.entries = append(c.entries, encode(c.auditEvent(at, payload)))
		return
	}
	payload["@type"] = "type.googleapis.com/google.cloud.audit.AuditLog"
	c.entries = append(c.entries, encode(object{
		"insertId": c.newUID(), "logName": "projects/" + c.ID.Project + "/logs/cloudaudit.googleapis.com%2F" + log,
		"timestamp":        c.Origin.Add(at).Format(time.RFC3339Nano),
		"receiveTimestamp": c.Origin.Add(at + time.Second).Format(time.RFC3339Nano),
		"resource":         resource, "protoPayload": payload,
	}))
}

func encode(o object) []byte {
	data, err := json.Marshal(o)
	if err != nil {
		panic(err) // Objects hold only strings, numbers and more objects.
	}
	return data
}

// Node is one generation of a Node name.
type Node struct {
	Name, UID, Zone string

	machineType       string
	cluster           *Cluster
	created           time.Duration
	cordoned, deleted bool
}

// Node creates a Node in the zone with the given letter. It is Spot unless its name says "standard".
func (c *Cluster) Node(name, zone string, at time.Duration) *Node {
	n := &Node{Name: name, UID: c.newUID(), Zone: c.Zone(zone), machineType: cmp.Or(c.MachineType, "e2-standard-4"), cluster: c, created: at}
	c.nodes = append(c.nodes, n)
	c.call(at, n.kubelet(), "nodes.create", "nodes/"+name, nil, n.object())
	return n
}

func (n *Node) kubelet() string { return "system:node:" + n.Name }

func (n *Node) object() object {
	labels := object{"topology.kubernetes.io/zone": n.Zone, "node.kubernetes.io/instance-type": n.machineType, "cloud.google.com/gke-nodepool": "standard"}
	if !strings.Contains(n.Name, "standard") {
		labels["cloud.google.com/gke-nodepool"], labels["cloud.google.com/gke-spot"] = "spot", "true"
	}
	spec := object{"providerID": "gce://" + n.cluster.ID.Project + "/" + n.Zone + "/" + n.Name}
	if n.cordoned {
		spec["unschedulable"] = true
	}
	return object{
		"apiVersion": "v1", "kind": "Node",
		"metadata": object{"name": n.Name, "uid": n.UID, "creationTimestamp": n.cluster.seconds(n.created), "labels": labels},
		"spec":     spec,
	}
}

// Cordon marks the Node unschedulable, as kubectl drain does first.
func (n *Node) Cordon(at time.Duration) {
	n.cordoned = true
	n.cluster.call(at, administrator, "nodes.patch", "nodes/"+n.Name, object{"spec": object{"unschedulable": true}}, n.object())
}

// Preempt writes the preemption of the Node's VM.
func (n *Node) Preempt(at time.Duration) { n.cluster.SystemEvent("preempted", n.Name, n.Zone, at) }

// SystemEvent writes a Compute Engine event, such as preempted or hostError, about any VM.
func (c *Cluster) SystemEvent(event, vm, zone string, at time.Duration) {
	c.write(at, "system_event", object{"type": "gce_instance", "labels": object{"project_id": c.ID.Project, "zone": zone}}, object{
		"serviceName": "compute.googleapis.com", "methodName": "compute.instances." + event,
		"resourceName": "projects/" + c.ID.Project + "/zones/" + zone + "/instances/" + vm,
	})
}

// Delete removes the Node object.
func (n *Node) Delete(at time.Duration) {
	n.deleted = true
	n.cluster.call(at, "system:gcp-controller-manager", "nodes.delete", "nodes/"+n.Name, nil,
		object{"kind": "Status", "status": "Success", "details": object{"name": n.Name, "uid": n.UID}})
}
