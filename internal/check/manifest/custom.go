package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// CustomResource is an object from which an operator seems to make Pods. Only that operator knows what they will be.
type CustomResource struct{ Meta }

var (
	// podFields are how operators let their users size and place Pods.
	podFields = []string{
		"replicas", "replicaCount", "minReplicas", "instances", "numberOfInstances", "members", "nodeSets", "image", "imageName", "containers",
		"podTemplate", "podSpec", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints",
	}
	// podKinds run Pods even when every field is left at its default.
	podKinds = []string{
		"Alertmanager", "Application", "ApplicationSet", "Canary", "DeploymentConfig", "Grafana", "HelmChart", "HelmRelease", "InferenceService",
		"Jaeger", "Kibana", "LokiStack", "OpenTelemetryCollector", "Prometheus", "Redis",
	}
	// settingKinds are the endings of kinds that describe or select Pods without running any.
	settingKinds = []string{
		"Policy", "Constraint", "Issuer", "Monitor", "Rule", "Class", "Template", "Config", "Configuration", "Secret", "Provisioner", "Instrumentation",
		"Topic", "Stream", "Repository",
	}
)

func seemsToRunPods(apiVersion, kindName string, object *yaml.Node) bool {
	group := groupOf(apiVersion)
	// Kubernetes' own kinds that run Pods are all known, and Cluster API's run machines.
	if !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") || strings.HasSuffix(group, "cluster.x-k8s.io") {
		return false
	}
	if slices.Contains(podKinds, kindName) {
		return true
	}
	if slices.ContainsFunc(settingKinds, func(ending string) bool { return strings.HasSuffix(kindName, ending) }) {
		return false
	}
	return strings.HasSuffix(kindName, "Cluster") || hasPodField(field(object, "spec"))
}

// hasPodField follows no alias, so its time is that of the text.
func hasPodField(n *yaml.Node) bool {
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if isKey && slices.Contains(podFields, child.Value) || hasPodField(child) {
			return true
		}
	}
	return false
}

func newCustomResource(kindName string, object *yaml.Node, position Position) *CustomResource {
	metadata := field(object, "metadata")
	return &CustomResource{Meta{
		Ref:      Ref{Kind: kindName, Namespace: field(metadata, "namespace").Value, Name: field(metadata, "name").Value},
		Position: position,
		Stored:   field(metadata, "uid").Value != "",
		// Kinds of different groups may share a name.
		mayRepeat: true,
	}}
}
