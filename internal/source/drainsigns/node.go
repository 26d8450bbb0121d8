package drainsigns

import (
	"strings"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/source/apicall"
)

// removerTaints are set by those who evict a Node's Pods before they delete it. The keys are in lower case.
var removerTaints = map[string]drain.Sign{
	"tobedeletedbyclusterautoscaler":                         drain.AutoscalerTaint,
	"aws-node-termination-handler/spot-itn":                  drain.HandlerSpot,
	"aws-node-termination-handler/scheduled-maintenance":     drain.HandlerMaintenance,
	"aws-node-termination-handler/asg-lifecycle-termination": drain.HandlerScaleIn,
	"aws-node-termination-handler/rebalance-recommendation":  drain.HandlerRebalance,
	"aks-node-termination-handler/preempt":                   drain.HandlerSpot,
	"aks-node-termination-handler/terminate":                 drain.HandlerScaleIn,
	"aks-node-termination-handler/redeploy":                  drain.HandlerMaintenance,
	"aks-node-termination-handler/reboot":                    drain.HandlerMaintenance,
	"aks-node-termination-handler/freeze":                    drain.HandlerMaintenance,
	"remediator.kubernetes.azure.com/unschedulable":          drain.AKSRemediation,
}

// nodeExtras is what a drain shows on a Node beyond the fields of an apicall.Object.
type nodeExtras struct {
	Metadata struct {
		Labels struct {
			Initialized string `json:"karpenter.sh/initialized"`
		} `json:"labels"`
		Annotations struct {
			Operation string `json:"gke-current-operation"`
		} `json:"annotations"`
		Writers []struct {
			Program string `json:"manager"`
			Fields  struct {
				Spec struct {
					Unschedulable *struct{} `json:"f:unschedulable"`
				} `json:"f:spec"`
			} `json:"fieldsV1"`
		} `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
		Taints        []struct {
			Key   string `json:"key"`
			Value string `json:"value"`
		} `json:"taints"`
	} `json:"spec"`
	Status nodeStatus `json:"status"`
}

type nodeStatus struct {
	Conditions []apicall.Condition `json:"conditions"`
	Info       struct {
		BootID string `json:"bootID"`
	} `json:"nodeInfo"`
}

// DecodeNode reads a Node's JSON.
func DecodeNode(data []byte) (drain.Node, error) {
	var o apicall.Object
	var extras nodeExtras
	if json.Unmarshal(data, &o) != nil || json.Unmarshal(data, &extras) != nil || o.Metadata.Name == "" {
		return drain.Node{}, errMalformed
	}
	labels := &o.Metadata.Labels
	n := drain.Node{
		Name: o.Metadata.Name, UID: o.Metadata.UID, ProviderID: o.Spec.ProviderID, Machine: *o.DescribeNode(),
		Created: o.Metadata.Created.Time(), Deleted: o.Metadata.Deletion.Time(),
		Karpenter: labels.KarpenterPool != "", Initialized: extras.Metadata.Labels.Initialized == "true",
		Cordoned: extras.Spec.Unschedulable, Health: extras.Status.health(),
	}
	n.PlatformDrains = !n.Karpenter && (labels.EKSPool != "" || labels.AKSPool != "" || labels.AKSPriority != "")
	n.Gone = !n.Deleted.IsZero() && len(o.Metadata.Finalizers) == 0
	for _, owner := range o.Metadata.Owners {
		if drain.Kind(owner.Kind) == drain.KindClaim {
			n.Claim = owner.Name
		}
	}
	extras.readRemover(&n)
	return n, nil
}

// readRemover notes who has marked the Node for removal.
func (e *nodeExtras) readRemover(n *drain.Node) {
	switch operation := e.Metadata.Annotations.Operation; {
	case strings.Contains(operation, "UPGRADE_NODES"):
		n.Sign = drain.GKEUpgrade
	case strings.Contains(operation, "AUTO_REPAIR_NODES"):
		n.Sign = drain.GKERepair
	}
	for _, writer := range e.Metadata.Writers {
		if writer.Fields.Spec.Unschedulable != nil && e.Spec.Unschedulable {
			n.CordonedBy = programActor(writer.Program)
		}
	}
	for _, taint := range e.Spec.Taints {
		switch sign, removes := removerTaints[strings.ToLower(taint.Key)]; {
		case removes:
			n.Cordoned, n.Sign = true, max(n.Sign, sign)
		case taint.Key == "karpenter.sh/disrupted":
			n.Disrupted = true
		case taint.Key == "eks.amazonaws.com/nodegroup" && taint.Value == "unschedulable":
			n.Cordoned, n.Sign = true, max(n.Sign, drain.EKSUpgrade)
		}
	}
}

// decodeHealth reads the status in a request about a Node. A patch holds only what changed.
func decodeHealth(data []byte) (health drain.Health, ok bool) {
	var o struct {
		Status *nodeStatus `json:"status"`
	}
	if json.Unmarshal(data, &o) != nil || o.Status == nil {
		return health, false
	}
	return o.Status.health(), true
}

func (s *nodeStatus) health() drain.Health {
	status := apicall.Status{Conditions: s.Conditions}
	ready := status.Condition("Ready")
	health := drain.Health{Starting: ready.Status == "", BootID: s.Info.BootID}
	if ready.Status == "True" {
		health.ReadySince = ready.Since.Time()
	}
	if ready.Status == "False" || ready.Status == "Unknown" {
		health.Down, health.Silent, health.DownSince = true, ready.Status == "Unknown", ready.Since.Time()
		health.ShuttingDown = strings.Contains(ready.Message, "node is shutting down")
	}
	return health
}
