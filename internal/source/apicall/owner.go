package apicall

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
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
		return fact.Owner{
			Kind: fact.Deployment, Name: name, Template: l.TemplateHash,
			App: l.app(), Instance: l.AppInstance, Component: l.AppComponent,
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

// app includes the component because a chart's API and its workers share a name
// and do not stand in for each other.
func (l *Labels) app() string {
	if l.App == "" && l.AppName != "" && l.AppComponent != "" {
		return l.AppName + "/" + l.AppComponent
	}
	return cmp.Or(l.App, l.AppName)
}
