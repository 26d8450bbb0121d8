package manifest

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodefall/nodefall/internal/source/kube"
)

type resource struct {
	kind, group, plural string
	// versions are tried in order.
	versions []string
	// optional resources refine the answer, so a refusal to list one is only noted.
	optional bool
}

var (
	v1 = []string{"v1"}

	nodes     = resource{kind: "Node", plural: "nodes", versions: v1}
	nodePools = resource{kind: "NodePool", group: "karpenter.sh", plural: "nodepools", versions: []string{"v1", "v1beta1"}}
)

// ReadCluster reads everything that a Set holds from a live cluster.
func ReadCluster(ctx context.Context, client *kube.Client) (*Set, error) {
	optionalPools := nodePools
	optionalPools.optional = true
	return readResources(ctx, client, nodes, optionalPools,
		resource{kind: KindPod, plural: "pods", versions: v1},
		resource{kind: "Service", plural: "services", versions: v1},
		resource{kind: KindDeployment, group: "apps", plural: "deployments", versions: v1},
		resource{kind: KindStatefulSet, group: "apps", plural: "statefulsets", versions: v1},
		resource{kind: KindDaemonSet, group: "apps", plural: "daemonsets", versions: v1},
		resource{kind: "HorizontalPodAutoscaler", group: "autoscaling", plural: "horizontalpodautoscalers", versions: []string{"v2", "v1"}},
		resource{kind: "PodDisruptionBudget", group: "policy", plural: "poddisruptionbudgets", versions: []string{"v1", "v1beta1"}},
		resource{kind: KindJob, group: "batch", plural: "jobs", versions: v1, optional: true},
		resource{kind: KindCronJob, group: "batch", plural: "cronjobs", versions: v1, optional: true},
		resource{kind: "Namespace", plural: "namespaces", versions: v1, optional: true},
		resource{kind: "LimitRange", plural: "limitranges", versions: v1, optional: true},
		resource{kind: "ComputeClass", group: "cloud.google.com", plural: "computeclasses", versions: v1, optional: true},
		resource{kind: KindRollout, group: "argoproj.io", plural: "rollouts", versions: []string{"v1alpha1"}, optional: true},
		resource{kind: "ScaledObject", group: "keda.sh", plural: "scaledobjects", versions: []string{"v1alpha1"}, optional: true},
	)
}

// ReadClusterPools reads only a live cluster's NodePools, and what gives their sizes.
func ReadClusterPools(ctx context.Context, client *kube.Client) (*Set, error) {
	return readResources(ctx, client, nodePools, nodes,
		resource{kind: "NodeClaim", group: "karpenter.sh", plural: "nodeclaims", versions: nodePools.versions, optional: true})
}

func readResources(ctx context.Context, client *kube.Client, resources ...resource) (*Set, error) {
	set := &Set{}
	for _, r := range resources {
		err := set.list(ctx, client, r)
		if r.optional && apierrors.IsForbidden(err) {
			set.Notes = append(set.Notes, Note{Message: fmt.Sprintf("listing %s is not permitted, so they were left out", r.plural)})
		} else if err != nil {
			return nil, err
		}
	}
	set.lendTemplates()
	return set, nil
}

func (s *Set) list(ctx context.Context, client *kube.Client, r resource) error {
	for _, version := range r.versions {
		gvr := schema.GroupVersionResource{Group: r.group, Version: version, Resource: r.plural}
		err := client.List(ctx, gvr, func(item []byte) error {
			o := &object{Meta: Meta{Ref: Ref{Kind: r.kind}}, version: gvr.GroupVersion().String(), json: item}
			if record, err := decodeRecord(o); err != nil {
				s.Notes = append(s.Notes, Note{Message: fmt.Sprintf("%s: %v", o.Ref, err), Unreadable: !errors.Is(err, errPatch)})
			} else if record != nil {
				s.add(record)
			}
			return nil
		})
		if !errors.Is(err, kube.ErrNotServed) {
			return err
		}
	}
	return nil
}
