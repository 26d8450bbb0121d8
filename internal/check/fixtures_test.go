package check_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// Pieces of a Pod's spec, in YAML's flow style.
const (
	gkeSpot       = `nodeSelector: {cloud.google.com/gke-spot: "true"}`
	gkeToleration = `tolerations: [{key: cloud.google.com/gke-spot, value: "true", effect: NoSchedule}]`
	eksSpot       = `nodeSelector: {eks.amazonaws.com/capacityType: SPOT}`
	eksStandard   = `nodeSelector: {eks.amazonaws.com/capacityType: ON_DEMAND}`
	aksSpot       = `nodeSelector: {kubernetes.azure.com/scalesetpriority: spot}, tolerations: [{key: kubernetes.azure.com/scalesetpriority, operator: Exists}]`
	hostname      = "kubernetes.io/hostname"
	zone          = "topology.kubernetes.io/zone"
	capacityType  = "karpenter.sh/capacity-type"
	apart         = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}`
	probed        = `readinessProbe: {tcpSocket: {port: 80}}`
	protected     = `karpenter.sh/do-not-disrupt: "true"`
	service       = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}`
)

const gkeNotice = 15 * time.Second

func flow(fields ...string) string {
	return "{" + strings.Join(slices.DeleteFunc(fields, func(f string) bool { return f == "" }), ", ") + "}"
}

// app is a workload whose Pods the fixture Service selects.
type app struct {
	kind, name, image string
	// labels replace the app label.
	labels   string
	replicas int
	// The rest are fields to add at each level.
	annotations, spec, podAnnotations, pod, container string
}

func (a app) String() string {
	name, kind, version := cmp.Or(a.name, "web"), cmp.Or(a.kind, "Deployment"), "apps/v1"
	labels := flow(cmp.Or(a.labels, "app: web"), "twin: "+name)
	template := flow("metadata: "+flow("labels: "+labels, "annotations: "+flow(a.podAnnotations)),
		"spec: "+flow(a.pod, "containers: ["+flow("name: app", fmt.Sprintf("image: %q", cmp.Or(a.image, "web:1")), a.container)+"]"))
	spec := flow(a.spec, fmt.Sprint("replicas: ", a.replicas), "selector: {matchLabels: "+labels+"}", "template: "+template)
	switch kind {
	case "Job":
		version, spec = "batch/v1", flow(a.spec, "template: "+template)
	case "CronJob":
		version, spec = "batch/v1", "{jobTemplate: {spec: "+flow(a.spec, "template: "+template)+"}}"
	}
	return flow("apiVersion: "+version, "kind: "+kind, "metadata: "+flow("name: "+name, "annotations: "+flow(a.annotations)), "spec: "+spec)
}

func spread(key string, more ...string) string {
	return "topologySpreadConstraints: [" + flow(append([]string{
		"topologyKey: " + key, "maxSkew: 1", "whenUnsatisfiable: DoNotSchedule", "labelSelector: {matchLabels: {app: web}}",
	}, more...)...) + "]"
}

func requires(expressions ...string) string {
	terms := "{matchExpressions: [" + strings.Join(expressions, "]}, {matchExpressions: [") + "]}"
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
}

func prefers(expression string) string {
	return "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [" + expression + "]}}]}}"
}

func in(key, values string) string {
	return "{key: " + key + ", operator: In, values: [" + values + "]}"
}

// pool is a NodePool.
type pool struct{ name, version, requirements, spec, labels, node, disruption string }

func (p pool) String() string {
	return fmt.Sprintf("{apiVersion: karpenter.sh/%s, kind: NodePool, metadata: {name: %s}, spec: %s}", cmp.Or(p.version, "v1"), cmp.Or(p.name, "default"),
		flow(p.spec, "disruption: "+flow(p.disruption), "template: "+flow("metadata: {labels: "+flow(p.labels)+"}",
			"spec: "+flow("nodeClassRef: {kind: EC2NodeClass}", "requirements: ["+p.requirements+"]", p.node))))
}

func budgets(list string) pool { return pool{disruption: "budgets: [" + list + "]"} }

func hpa(version, spec string) string {
	return "{apiVersion: autoscaling/" + version + ", kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {kind: Deployment, name: web}, " + spec + "}}"
}

func pdb(name, spec string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: " + name + "}, spec: {selector: {matchLabels: {app: web}}, " + spec + "}}"
}

func pdbOver(selector string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {maxUnavailable: 1, selector: " + selector + "}}"
}

func keda(target, spec string) string {
	return "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}, spec: " + flow("scaleTargetRef: {name: "+target+"}", spec) + "}"
}

func knative(annotations, pod string) string {
	return "{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web}, spec: {template: {metadata: {annotations: " + flow(annotations) +
		"}, spec: " + flow(pod, "containers: [{image: web}]") + "}}}"
}

func spotJob(spec string) app { return app{kind: "Job", pod: eksSpot, spec: spec} }

// twinsWith is a Service over a Spot and a standard Deployment, with these fields in their containers.
func twinsWith(onSpot, standard string) input {
	return input{service, app{replicas: 2, pod: eksSpot, container: onSpot}, app{name: "floor", replicas: 2, pod: eksStandard, container: standard}}
}

func computeClass(spec string) string {
	return "{apiVersion: cloud.google.com/v1, kind: ComputeClass, metadata: {name: cheap}, spec: {" + spec + "}}"
}

func node(name, labels string) string {
	return "{apiVersion: v1, kind: Node, metadata: {name: " + name + ", labels: {" + labels + "}}}"
}

func pod(name, nodeName, status string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", labels: {app: web, twin: web}}, spec: {nodeName: " + nodeName +
		", containers: [{name: app, image: web}]}, status: {" + status + "}}"
}

// input is documents: texts, apps and pools.
type input []any

func (docs input) check(tb testing.TB, options check.Options) check.Report {
	tb.Helper()
	var text strings.Builder
	for _, doc := range docs {
		fmt.Fprintf(&text, "---\n%v\n", doc)
	}
	set, err := manifest.Read([]string{"-"}, strings.NewReader(text.String()), "")
	require.NoError(tb, err)
	require.Empty(tb, set.Notes)
	options.GKENotice = cmp.Or(options.GKENotice, gkeNotice)
	return check.Run(set, options)
}

func text(tb testing.TB, report check.Report) string {
	tb.Helper()
	var out strings.Builder
	require.NoError(tb, report.WriteText(&out))
	return out.String()
}

func findings(report check.Report, name advice.Name) []check.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f check.Finding) bool { return f.Rule != name })
}
