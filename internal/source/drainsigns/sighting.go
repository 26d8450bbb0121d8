package drainsigns

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/apicall"
)

// LeaseNamespace holds the Lease that each kubelet renews.
const LeaseNamespace = "kube-node-lease"

var refusingBudget = regexp.MustCompile(`^The disruption budget ([a-z0-9.-]+) `)

// Sighting is what one logged call shows of a Node on its way out. An Eviction may name no Node.
type Sighting struct {
	ID      string
	At      time.Time
	Cluster fact.Cluster
	// Created is set when the call created the object.
	Created bool
	drain.Observation
}

// Bodies is a call's JSON, whichever log recorded it. Status is how it was answered, if the log has that apart from the Response.
type Bodies struct{ Request, Response, Status json.RawMessage }

// loggedCall is a call, and a way to read the bodies that few calls need.
type loggedCall struct {
	*apicall.Call
	bodies func() Bodies
}

// Sightings returns what a call shows of lost Nodes, in order. The facts are the call's own.
func Sightings(call *apicall.Call, facts []fact.Fact, bodies func() Bodies) []Sighting {
	writes := call.Verb == "create" || call.Verb == "patch" || call.Verb == "update" || call.Verb == "delete"
	if !writes || call.IsDryRun() || call.At.IsZero() {
		return nil
	}
	var sightings []Sighting
	for _, observation := range (loggedCall{call, bodies}).observations(facts) {
		cluster := fact.Cluster{Project: strings.Clone(call.Cluster.Project), Location: strings.Clone(call.Cluster.Location), Name: strings.Clone(call.Cluster.Name)}
		sightings = append(sightings, Sighting{ID: call.ID, At: call.At, Cluster: cluster, Created: call.Verb == "create", Observation: observation})
	}
	return sightings
}

func (c loggedCall) observations(facts []fact.Fact) []drain.Observation {
	if c.Failed {
		return c.failure()
	}
	switch c.Resource {
	case "pods":
		return c.pod(facts)
	case "nodes":
		return c.node()
	case "leases":
		return c.lease()
	case "nodeclaims.karpenter.sh":
		return c.claim()
	case "nodepools.karpenter.sh":
		return c.pool()
	case "events", "events.events.k8s.io":
		return c.notice()
	}
	return nil
}

func (c loggedCall) actor() drain.Actor { return callerActor(cmp.Or(c.Impersonated, c.User), c.Agent) }

// failure reads the two refusals that tell something: of an eviction, and of a kubelet's second registration.
func (c loggedCall) failure() []drain.Observation {
	switch {
	case c.Resource == "pods" && c.Subresource == "eviction" && c.Failure.Code == http.StatusTooManyRequests:
		return c.refusedEviction()
	case c.Resource == "nodes" && c.Verb == "create" && c.Failure.Code == http.StatusConflict && c.Kubelet() != "":
		health, _ := decodeHealth(c.bodies().Request)
		return []drain.Observation{drain.Registration{Node: strings.Clone(c.Kubelet()), BootID: health.BootID}}
	}
	return nil
}

func (c loggedCall) node() (seen []drain.Observation) {
	bodies, name := c.bodies(), strings.Clone(c.Name)
	node, err := DecodeNode(bodies.Response)
	if err == nil {
		seen = append(seen, node)
	} else if c.Subresource == "status" && name != "" {
		if health, ok := decodeHealth(bodies.Request); ok {
			seen = append(seen, drain.Status{Node: name, Health: health})
		}
	}
	if c.Verb == "delete" && name != "" {
		uid := cmp.Or(node.UID, c.Response.Details.UID, c.Request.Preconditions.UID, c.UID)
		seen = append(seen, drain.Deletion{
			Kind: drain.KindNode, Name: name, UID: strings.Clone(uid), By: c.actor(), Final: len(c.Response.Metadata.Finalizers) == 0,
		})
	}
	return seen
}

func (c loggedCall) lease() []drain.Observation {
	if c.Namespace != LeaseNamespace || c.Verb != "update" || c.Kubelet() == "" {
		return nil
	}
	return []drain.Observation{drain.Heartbeat{Node: strings.Clone(c.Name), At: c.At, Lease: true}}
}

func (c loggedCall) claim() (seen []drain.Observation) {
	if claim, err := DecodeClaim(c.bodies().Response); err == nil {
		seen = append(seen, claim)
	}
	if c.Verb == "delete" && c.Name != "" {
		seen = append(seen, drain.Deletion{Kind: drain.KindClaim, Name: strings.Clone(c.Name), By: c.actor()})
	}
	return seen
}

func (c loggedCall) pool() []drain.Observation {
	if c.Verb == "delete" {
		return []drain.Observation{drain.Pool{Name: strings.Clone(c.Name), Gone: true}}
	}
	if pool, err := DecodePool(c.bodies().Response); err == nil {
		return []drain.Observation{pool}
	}
	return nil
}

func (c loggedCall) notice() []drain.Observation {
	if c.Verb != "create" {
		return nil
	}
	bodies := c.bodies()
	for _, body := range []json.RawMessage{bodies.Response, bodies.Request} {
		if notice, ok := DecodeNotice(body); ok {
			return []drain.Observation{notice}
		}
	}
	return nil
}

func (c loggedCall) pod(facts []fact.Fact) []drain.Observation {
	if len(facts) != 1 || facts[0].Pod == nil {
		return nil
	}
	f := facts[0]
	switch {
	case f.Kind == fact.PodStatus && f.Pod.Stop == fact.StopShutdown && c.Kubelet() != "":
		return []drain.Observation{drain.Shutdown{Node: f.Pod.Node}}
	case c.Subresource == "eviction":
		return []drain.Observation{drain.Eviction{Namespace: f.Namespace, Pod: f.Name, By: c.actor()}}
	case c.Verb == "delete" && !f.Pod.Finished:
		// A controller's delete is a rollout or a clearing up.
		if by := c.actor(); by != drain.ByController {
			return []drain.Observation{drain.Eviction{Node: f.Pod.Node, Namespace: f.Namespace, Pod: f.Name, By: by, ByDelete: true}}
		}
	}
	return nil
}

// refusedEviction gives nothing for the API server's own throttling, which has the same code and names no budget.
func (c loggedCall) refusedEviction() []drain.Observation {
	bodies := c.bodies()
	for _, body := range []json.RawMessage{bodies.Status, bodies.Response} {
		if budget := refusingBudgetIn(body); budget != "" {
			hold := fact.Hold{Kind: fact.HoldDisruptionBudget, Namespace: strings.Clone(c.Namespace), Pod: strings.Clone(c.Name), Name: budget}
			return []drain.Observation{drain.Eviction{Namespace: hold.Namespace, Pod: hold.Pod, By: c.actor(), Refusal: &hold}}
		}
	}
	return nil
}

func refusingBudgetIn(status json.RawMessage) string {
	var s struct {
		Details struct {
			Causes []struct {
				Message string `json:"message"`
			} `json:"causes"`
		} `json:"details"`
	}
	if json.Unmarshal(status, &s) != nil {
		return ""
	}
	for _, cause := range s.Details.Causes {
		if match := refusingBudget.FindStringSubmatch(cause.Message); match != nil {
			return match[1]
		}
	}
	return ""
}
