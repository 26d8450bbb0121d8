// Package drainsigns reads what Nodes, Pods, Events and Karpenter's objects show of a drain.
package drainsigns

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/apicall"
)

// errMalformed stands for a decoder's error, which could quote the object.
var errMalformed = errors.New("the object has no name, or a field of the wrong type")

var interruptions = map[string]drain.Sign{
	"SpotInterrupted":                        drain.SpotEvent,
	"InstanceUnhealthy":                      drain.UnhealthyEvent,
	"InstanceStopping":                       drain.StoppedEvent,
	"InstanceTerminating":                    drain.StoppedEvent,
	"CapacityReservationInstanceInterrupted": drain.ReservationEvent,
}

// DecodeClaim reads a NodeClaim's JSON.
func DecodeClaim(data []byte) (drain.Claim, error) {
	var o struct {
		Metadata struct {
			Name        string            `json:"name"`
			Created     apicall.Timestamp `json:"creationTimestamp"`
			Deleted     apicall.Timestamp `json:"deletionTimestamp"`
			Finalizers  []string          `json:"finalizers"`
			Annotations struct {
				Deadline apicall.Timestamp `json:"karpenter.sh/nodeclaim-termination-timestamp"`
			} `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			ExpireAfter string `json:"expireAfter"`
		} `json:"spec"`
		Status struct {
			Node       string              `json:"nodeName"`
			ProviderID string              `json:"providerID"`
			Conditions []apicall.Condition `json:"conditions"`
		} `json:"status"`
	}
	if json.Unmarshal(data, &o) != nil || o.Metadata.Name == "" {
		return drain.Claim{}, errMalformed
	}
	meta, status := &o.Metadata, apicall.Status{Conditions: o.Status.Conditions}
	c := drain.Claim{
		Name: meta.Name, Node: o.Status.Node, ProviderID: o.Status.ProviderID,
		Created: meta.Created.Time(), Deleted: meta.Deleted.Time(), Gone: meta.Deleted != "" && len(meta.Finalizers) == 0, Deadline: meta.Annotations.Deadline.Time(),
		Terminating: status.Condition("InstanceTerminating").Status == "True",
	}
	if life, err := time.ParseDuration(o.Spec.ExpireAfter); err == nil && meta.Created != "" {
		c.Expires = meta.Created.Time().Add(life)
	}
	if chosen := status.Condition("DisruptionReason"); chosen.Status == "True" {
		// Karpenter 1.2 and 1.3 have the cause in the message alone.
		c.Reason, c.Decided = cmp.Or(reasonIn(chosen.Message), reasonIn(chosen.Reason)), chosen.Since.Time()
	}
	return c, nil
}

func reasonIn(text string) budget.Reason {
	for _, reason := range budget.Reasons() {
		if strings.Contains(text, string(reason)) {
			return reason
		}
	}
	return ""
}

// DecodePool reads a NodePool's JSON.
func DecodePool(data []byte) (drain.Pool, error) {
	var o struct {
		Metadata struct {
			Name    string            `json:"name"`
			Deleted apicall.Timestamp `json:"deletionTimestamp"`
			Writers []struct {
				Subresource string            `json:"subresource"`
				Time        apicall.Timestamp `json:"time"`
			} `json:"managedFields"`
		} `json:"metadata"`
		Spec struct {
			Disruption struct {
				Budgets []budget.Budget `json:"budgets"`
			} `json:"disruption"`
		} `json:"spec"`
	}
	if json.Unmarshal(data, &o) != nil || o.Metadata.Name == "" {
		return drain.Pool{}, errMalformed
	}
	p := drain.Pool{Name: o.Metadata.Name, Budgets: budget.Parse(o.Spec.Disruption.Budgets), Gone: o.Metadata.Deleted != ""}
	for _, writer := range o.Metadata.Writers {
		if writer.Subresource == "" {
			p.Edited = projection.Latest(p.Edited, writer.Time.Time())
		}
	}
	return p, nil
}

// DecodeNotice reads an Event's JSON, in either API group. It returns false for
// an Event that does not say why a Node is going.
func DecodeNotice(data []byte) (drain.Notice, bool) {
	var o struct {
		Metadata struct {
			Created apicall.Timestamp `json:"creationTimestamp"`
		} `json:"metadata"`
		Involved  apicall.Reference `json:"involvedObject"`
		Regarding apicall.Reference `json:"regarding"`
		Reason    string            `json:"reason"`
		Message   string            `json:"message"`
		Note      string            `json:"note"`
	}
	if json.Unmarshal(data, &o) != nil {
		return drain.Notice{}, false
	}
	about := cmp.Or(o.Involved, o.Regarding)
	n := drain.Notice{Kind: drain.Kind(about.Kind), Name: about.Name, UID: about.UID, At: o.Metadata.Created.Time(), Sign: interruptions[o.Reason]}
	if o.Reason == "DisruptionTerminating" {
		n.Reason = reasonIn(o.Message + o.Note)
	}
	return n, (n.Kind == drain.KindNode || n.Kind == drain.KindClaim) && (n.Sign != drain.NoSign || n.Reason != "")
}
