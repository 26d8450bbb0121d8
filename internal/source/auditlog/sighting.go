package auditlog

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/apicall"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
)

var refusingBudget = regexp.MustCompile(`^The disruption budget ([a-z0-9.-]+) `)

// Sighting is what one call shows of a drain. An Eviction names no Node.
type Sighting struct {
	ID string
	At time.Time
	// Created is set when the call created the object.
	Created bool
	drain.Observation
}

// caller is what only drains need of an event.
type caller struct {
	Agent        string `json:"userAgent"`
	Impersonated struct {
		Name string `json:"username"`
	} `json:"impersonatedUser"`
	Status struct {
		Code    apicall.Number `json:"code"`
		Details struct {
			Causes []struct {
				Message string `json:"message"`
			} `json:"causes"`
		} `json:"details"`
	} `json:"responseStatus"`
	Request  json.RawMessage `json:"requestObject"`
	Response json.RawMessage `json:"responseObject"`
}

// Sightings returns what an event shows of drains, in order. The call is the event's own, from Decode.
func Sightings(call *apicall.Call, data []byte) []Sighting {
	var read func(*caller, *apicall.Call) []drain.Observation
	switch call.Resource {
	case "nodes":
		read = (*caller).node
	case "nodeclaims.karpenter.sh":
		read = (*caller).claim
	case "nodepools.karpenter.sh":
		read = (*caller).pool
	case "events", "events.events.k8s.io":
		read = (*caller).notice
	}
	eviction := call.Resource == "pods" && call.Subresource == "eviction"
	if eviction {
		read = (*caller).eviction
	}
	writes := call.Verb == "create" || call.Verb == "patch" || call.Verb == "update" || call.Verb == "delete"
	dryRun := call.DryRun || len(call.Request.DryRun)+len(call.Request.Eviction.DryRun) > 0
	var c caller
	if read == nil || !writes || dryRun || call.Failed && !eviction || call.At.IsZero() || json.Unmarshal(data, &c) != nil {
		return nil
	}
	var sightings []Sighting
	for _, observation := range read(&c, call) {
		sightings = append(sightings, Sighting{ID: call.ID, At: call.At, Created: call.Verb == "create", Observation: observation})
	}
	return sightings
}

func (c *caller) node(call *apicall.Call) (seen []drain.Observation) {
	node, err := drainsigns.DecodeNode(c.Response)
	if err == nil {
		seen = append(seen, node)
	}
	if call.Verb == "delete" && call.Name != "" {
		uid := cmp.Or(node.UID, call.Response.Details.UID, call.Request.Preconditions.UID, call.UID)
		seen = append(seen, drain.Deletion{
			Kind: drain.KindNode, Name: strings.Clone(call.Name), UID: strings.Clone(uid),
			By: c.actor(call), Final: len(call.Response.Metadata.Finalizers) == 0,
		})
	}
	return seen
}

func (c *caller) claim(call *apicall.Call) (seen []drain.Observation) {
	if claim, err := drainsigns.DecodeClaim(c.Response); err == nil {
		seen = append(seen, claim)
	}
	if call.Verb == "delete" && call.Name != "" {
		seen = append(seen, drain.Deletion{Kind: drain.KindClaim, Name: strings.Clone(call.Name), By: c.actor(call)})
	}
	return seen
}

func (c *caller) pool(call *apicall.Call) []drain.Observation {
	if call.Verb == "delete" {
		return []drain.Observation{drain.Pool{Name: strings.Clone(call.Name), Gone: true}}
	}
	if pool, err := drainsigns.DecodePool(c.Response); err == nil {
		return []drain.Observation{pool}
	}
	return nil
}

func (c *caller) notice(call *apicall.Call) []drain.Observation {
	body := c.Response
	if len(body) == 0 {
		body = c.Request
	}
	if notice, ok := drainsigns.DecodeNotice(body); ok && call.Verb == "create" {
		return []drain.Observation{notice}
	}
	return nil
}

func (c *caller) eviction(call *apicall.Call) []drain.Observation {
	eviction := drain.Eviction{Namespace: strings.Clone(call.Namespace), Pod: strings.Clone(call.Name)}
	if call.Failed {
		// The API server's own throttling has the same code, and names no budget.
		for _, cause := range c.Status.Details.Causes {
			if match := refusingBudget.FindStringSubmatch(cause.Message); match != nil && c.Status.Code == http.StatusTooManyRequests {
				eviction.Refusal = &fact.Hold{Kind: fact.HoldDisruptionBudget, Namespace: eviction.Namespace, Pod: eviction.Pod, Name: match[1]}
			}
		}
		if eviction.Refusal == nil {
			return nil
		}
	}
	return []drain.Observation{eviction}
}

func (c *caller) actor(call *apicall.Call) drain.Actor {
	switch user := cmp.Or(c.Impersonated.Name, call.User); {
	case strings.HasPrefix(c.Agent, "karpenter") || strings.HasSuffix(user, ":karpenter"):
		return drain.ByKarpenter
	case user != "system:admin" && (strings.HasPrefix(user, "system:") || strings.HasPrefix(user, "eks:")):
		return drain.ByController
	}
	return drain.ByPerson
}
