package drain

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/budget"
	"github.com/nodefall/nodefall/internal/kubecall"
	"github.com/nodefall/nodefall/internal/projection"
)

// errMalformed stands for a decoder's error, which could quote the object.
var errMalformed = errors.New("the object has no name, or a field of the wrong type")

// removerTaints are set by those who evict a Node's Pods before they delete it.
var removerTaints = map[string]Sign{
	"ToBeDeletedByClusterAutoscaler":                         autoscalerTaint,
	"aws-node-termination-handler/spot-itn":                  handlerSpot,
	"aws-node-termination-handler/scheduled-maintenance":     handlerMaintenance,
	"aws-node-termination-handler/asg-lifecycle-termination": handlerScaleIn,
	"aws-node-termination-handler/rebalance-recommendation":  handlerRebalance,
}

var interruptions = map[string]Sign{
	"SpotInterrupted":                        spotEvent,
	"InstanceUnhealthy":                      unhealthyEvent,
	"InstanceStopping":                       stoppedEvent,
	"InstanceTerminating":                    stoppedEvent,
	"CapacityReservationInstanceInterrupted": reservationEvent,
}

// nodeExtras is what a drain shows on a Node beyond the fields of a kubecall.Object.
type nodeExtras struct {
	Metadata struct {
		Labels struct {
			Initialized string `json:"karpenter.sh/initialized"`
		} `json:"labels"`
		Annotations struct {
			Operation string `json:"gke-current-operation"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
		Taints        []struct {
			Key   string `json:"key"`
			Value string `json:"value"`
		} `json:"taints"`
	} `json:"spec"`
}

// DecodeNode reads a Node's JSON.
func DecodeNode(data []byte) (Node, error) {
	var o kubecall.Object
	var extras nodeExtras
	if json.Unmarshal(data, &o) != nil || json.Unmarshal(data, &extras) != nil || o.Metadata.Name == "" {
		return Node{}, errMalformed
	}
	n := Node{
		Name: o.Metadata.Name, UID: o.Metadata.UID, ProviderID: o.Spec.ProviderID, Machine: *o.DescribeNode(),
		Created: o.Metadata.Created.Time(), Deleted: o.Metadata.Deletion.Time(),
		Karpenter: o.Metadata.Labels.KarpenterPool != "", Initialized: extras.Metadata.Labels.Initialized == "true",
		Cordoned: extras.Spec.Unschedulable,
	}
	n.Gone = !n.Deleted.IsZero() && len(o.Metadata.Finalizers) == 0
	for _, owner := range o.Metadata.Owners {
		if Kind(owner.Kind) == KindClaim {
			n.Claim = owner.Name
		}
	}
	if ready := o.Status.Condition("Ready"); ready.Status == "False" || ready.Status == "Unknown" {
		n.Down, n.DownSince, n.ShuttingDown = true, ready.Since.Time(), strings.Contains(ready.Message, "node is shutting down")
	}
	switch operation := extras.Metadata.Annotations.Operation; {
	case strings.Contains(operation, "UPGRADE_NODES"):
		n.Sign = gkeUpgrade
	case strings.Contains(operation, "AUTO_REPAIR_NODES"):
		n.Sign = gkeRepair
	}
	for _, taint := range extras.Spec.Taints {
		switch sign, removes := removerTaints[taint.Key]; {
		case removes:
			n.Cordoned, n.Sign = true, max(n.Sign, sign)
		case taint.Key == "karpenter.sh/disrupted":
			n.Disrupted = true
		case taint.Key == "eks.amazonaws.com/nodegroup" && taint.Value == "unschedulable":
			n.Sign = max(n.Sign, eksUpgrade)
		}
	}
	return n, nil
}

// DecodeClaim reads a NodeClaim's JSON.
func DecodeClaim(data []byte) (Claim, error) {
	var o struct {
		Metadata struct {
			Name        string             `json:"name"`
			Created     kubecall.Timestamp `json:"creationTimestamp"`
			Deleted     kubecall.Timestamp `json:"deletionTimestamp"`
			Finalizers  []string           `json:"finalizers"`
			Annotations struct {
				Deadline kubecall.Timestamp `json:"karpenter.sh/nodeclaim-termination-timestamp"`
			} `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			ExpireAfter string `json:"expireAfter"`
		} `json:"spec"`
		Status struct {
			Node       string               `json:"nodeName"`
			ProviderID string               `json:"providerID"`
			Conditions []kubecall.Condition `json:"conditions"`
		} `json:"status"`
	}
	if json.Unmarshal(data, &o) != nil || o.Metadata.Name == "" {
		return Claim{}, errMalformed
	}
	meta, status := &o.Metadata, kubecall.Status{Conditions: o.Status.Conditions}
	c := Claim{
		Name: meta.Name, Node: o.Status.Node, ProviderID: o.Status.ProviderID,
		Deleted: meta.Deleted.Time(), Gone: meta.Deleted != "" && len(meta.Finalizers) == 0, Deadline: meta.Annotations.Deadline.Time(),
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
func DecodePool(data []byte) (Pool, error) {
	var o struct {
		Metadata struct {
			Name    string             `json:"name"`
			Deleted kubecall.Timestamp `json:"deletionTimestamp"`
			Writers []struct {
				Subresource string             `json:"subresource"`
				Time        kubecall.Timestamp `json:"time"`
			} `json:"managedFields"`
		} `json:"metadata"`
		Spec struct {
			Disruption struct {
				Budgets []budget.Budget `json:"budgets"`
			} `json:"disruption"`
		} `json:"spec"`
	}
	if json.Unmarshal(data, &o) != nil || o.Metadata.Name == "" {
		return Pool{}, errMalformed
	}
	p := Pool{Name: o.Metadata.Name, Budgets: budget.Parse(o.Spec.Disruption.Budgets), Gone: o.Metadata.Deleted != ""}
	for _, writer := range o.Metadata.Writers {
		if writer.Subresource == "" {
			p.Edited = projection.Latest(p.Edited, writer.Time.Time())
		}
	}
	return p, nil
}

// DecodeNotice reads an Event's JSON, in either API group. It returns false for
// an Event that does not say why a Node is going.
func DecodeNotice(data []byte) (Notice, bool) {
	var o struct {
		Metadata struct {
			Created kubecall.Timestamp `json:"creationTimestamp"`
		} `json:"metadata"`
		Involved  kubecall.Reference `json:"involvedObject"`
		Regarding kubecall.Reference `json:"regarding"`
		Reason    string             `json:"reason"`
		Message   string             `json:"message"`
		Note      string             `json:"note"`
	}
	if json.Unmarshal(data, &o) != nil {
		return Notice{}, false
	}
	about := cmp.Or(o.Involved, o.Regarding)
	n := Notice{Kind: Kind(about.Kind), Name: about.Name, UID: about.UID, At: o.Metadata.Created.Time(), Sign: interruptions[o.Reason]}
	if o.Reason == "DisruptionTerminating" {
		n.Reason = reasonIn(o.Message + o.Note)
	}
	return n, (n.Kind == KindNode || n.Kind == KindClaim) && (n.Sign != noSign || n.Reason != "")
}
