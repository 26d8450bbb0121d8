package apicall

import (
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/workload/twin"
)

// Owner is the workload that a Pod belongs to.
func (o *Object) Owner() fact.Owner {
	meta := &o.Metadata
	controller := meta.Controller()
	if controller.Kind == "Node" || meta.Annotations.Mirror != nil {
		return mirrorOwner(meta.Name, o.Spec.NodeName)
	}
	owner := fact.Owner{Kind: fact.OwnerKind(controller.Kind), Name: controller.Name}
	switch owner.Kind {
	case "":
		owner = fact.Owner{Kind: fact.BarePod, Name: meta.Name}
	case fact.ReplicaSet:
		owner = meta.Labels.ownerOfReplicaSet(controller.Name)
	default:
	}
	owner.RunsToCompletion = o.Spec.RestartPolicy == "Never" || o.Spec.RestartPolicy == "OnFailure"
	return owner
}

// Controller is the object that manages this one, or else its first owner. It is empty if there is none.
func (m *Metadata) Controller() Reference {
	if i := slices.IndexFunc(m.Owners, func(r Reference) bool { return r.Controller }); i >= 0 {
		return m.Owners[i]
	}
	if len(m.Owners) > 0 {
		return m.Owners[0]
	}
	return Reference{}
}

// ownerOfReplicaSet relies on Deployments and Rollouts naming their ReplicaSets NAME-HASH.
func (l *Labels) ownerOfReplicaSet(replicaSet string) fact.Owner {
	if name, ok := strings.CutSuffix(replicaSet, "-"+l.TemplateHash); ok {
		key := twin.Labels{App: l.App, Name: l.AppName, Instance: l.AppInstance, Component: l.AppComponent}.Key()
		return fact.Owner{
			Kind: fact.Deployment, Name: name, Template: l.TemplateHash,
			App: key.App, Instance: key.Instance, Component: key.Component,
		}
	}
	if name, ok := strings.CutSuffix(replicaSet, "-"+l.RolloutHash); ok {
		return fact.Owner{Kind: fact.Rollout, Name: name, Template: l.RolloutHash}
	}
	return fact.Owner{Kind: fact.ReplicaSet, Name: replicaSet}
}

// mirrorOwner names a static Pod without the Node name that its kubelet appends.
func mirrorOwner(pod, node string) fact.Owner {
	return fact.Owner{Kind: fact.BarePod, Name: strings.TrimSuffix(pod, "-"+node), Mirror: true}
}
