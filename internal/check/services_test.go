package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// rows gives each row's name and Pods.
func rows(report check.Report) string {
	var parts []string
	for _, row := range report.Survival {
		parts = append(parts, fmt.Sprint(row.Kind, " ", row.Name, " ", row.Pods))
	}
	return strings.Join(parts, ", ")
}

func checkFile(t *testing.T, name string) check.Report {
	t.Helper()
	set, err := manifest.Read([]string{"testdata/" + name + ".yaml"}, nil, "")
	require.NoError(t, err)
	return check.Run(set, check.Options{GKENotice: gkeNotice})
}

func TestWholeFiles(t *testing.T) {
	for name, want := range map[string]struct{ rows, findings, text string }{
		"rollout-workloadref": {"Service cart 3", "error pdb-blocks-drain, error all-on-spot, warning shared-node", "Rollout shop/cart  testdata/rollout-workloadref.yaml:11"},
		"scale-to-zero":       {"Service resize 1", "error all-on-spot", "scales to zero; judged at 1 Pod"},
		"metrics-service":     {"Deployment syncer 1", "info single-replica", "1 for information, but losing a Node or a zone"},
		"per-pod-service":     {"Service cache 3, Service cache-first 1", "", "no findings, but losing a Node or a zone can leave 2 services with 0 Pods."},
		"operator-workload":   {"Service web 2", "", "Cluster shop/orders-db was not assessed"},
		"budget-window-a":     {"", "warning budget-unlimited", "Underutilized or Empty at any hour, or Drifted for 154 hours a week"},
		"budget-window-b":     {"", "warning budget-unlimited", `{nodes: "0", schedule: "0 2 * * sun", duration: 164h, reasons: [Drifted]}`},
		"team": {"StatefulSet etcd 3, Deployment worker 4, Service api 3",
			"warning statefulset-lost-whole, warning job-fails-on-preemption, warning prestop-exceeds-grace, warning slow-readiness, warning pdb-selects-nothing",
			"sleeps 60 s, but the termination grace is 15 s"},
	} {
		report := checkFile(t, name)
		var found []string
		for _, f := range report.Findings {
			found = append(found, fmt.Sprint(f.Severity, " ", f.Rule))
		}
		assert.Equal(t, want.rows, rows(report), name)
		assert.Equal(t, want.findings, strings.Join(found, ", "), name)
		assert.Contains(t, text(t, report), want.text, name)
	}
}

func serviceWith(name, spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {" + spec + "}}"
}

func TestWhatGetsARow(t *testing.T) {
	const selectsWeb = "selector: {app: web}, "
	one, cache := app{replicas: 1, container: "ports: [{name: http-metrics, containerPort: 9090}]"}, app{kind: "StatefulSet", replicas: 3}
	rollout := func(ref string) string {
		return "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: next}, spec: {replicas: 3, workloadRef: {kind: Deployment, name: web" + ref + "}}}"
	}
	ownedBy := func(kind string) string {
		return strings.Replace(pod("p", "a", ""), "metadata: {", "metadata: {ownerReferences: [{controller: true, name: owner, kind: "+kind+"}], ", 1)
	}
	for name, tc := range map[string]struct {
		docs input
		want string
	}{
		"metrics by the target's name":  {input{one, serviceWith("s", selectsWeb+"ports: [{port: 80, targetPort: 9090}]")}, "Deployment web 1"},
		"metrics by the Service's name": {input{one, serviceWith("manager-metrics-service", selectsWeb+"ports: [{name: https, port: 8443}]")}, "Deployment web 1"},
		"metrics beside requests":       {input{one, serviceWith("s", selectsWeb+"ports: [{name: metrics, port: 9090}, {name: grpc, port: 50051}]")}, "Service s 1"},
		"a port that only sounds so":    {input{one, serviceWith("s", selectsWeb+"ports: [{name: promotions, port: 81}]")}, "Service s 1"},
		"a word inside another":         {input{one, serviceWith("s", selectsWeb+"ports: [{name: opentelemetry, port: 4317}]")}, "Service s 1"},
		"a monitoring product":          {input{one, serviceWith("s", selectsWeb+"ports: [{name: monitoring-ui, port: 81}]")}, "Service s 1"},
		"VictoriaMetrics":               {input{one, serviceWith("victoria-metrics", selectsWeb+"ports: [{name: http, port: 8428}]")}, "Service victoria-metrics 1"},
		"a worker without the port":     {input{app{replicas: 2, container: "ports: [{name: http}]"}, app{name: "worker", replicas: 3}, serviceWith("s", selectsWeb+"ports: [{port: 80, targetPort: http}]")}, "Service s 2, Deployment worker 3"},
		"a port that none declares":     {input{one, serviceWith("s", selectsWeb+"ports: [{port: 80, targetPort: proxy}]")}, "Service s 1"},
		"a Pod by name":                 {input{cache, serviceWith("s", "selector: {statefulset.kubernetes.io/pod-name: web-2}")}, "Service s 1, StatefulSet web 3"},
		"a Pod by index":                {input{cache, serviceWith("s", "selector: {app: web, apps.kubernetes.io/pod-index: 0}")}, "Service s 1, StatefulSet web 3"},
		"a Pod past the last":           {input{cache, serviceWith("s", "selector: {statefulset.kubernetes.io/pod-name: web-3}")}, "StatefulSet web 3"},
		"a lender that Argo empties":    {input{service, app{replicas: 2}, rollout(", scaleDown: onsuccess")}, "Service web 3"},
		"a lender that stays up":        {input{service, app{replicas: 2}, rollout("")}, "Service web 5"},
		"twins without a Service":       {input{floor, spotTwin}, "App web 6"},
		"two releases":                  {input{floor, app{replicas: 4, pod: eksSpot, labels: "app: web, app.kubernetes.io/instance: b"}}, "Deployment floor 2, Deployment web 4"},
		"an operator's Pods":            {input{ownedBy("Kafka")}, "Kafka owner 1"},
		"a runner's Pods":               {input{ownedBy("EphemeralRunner")}, ""},
	} {
		assert.Equal(t, tc.want, rows(tc.docs.check(t, check.Options{})), name)
	}
}

func TestAPortThatIsOnlyScrapedServesNobody(t *testing.T) {
	report := input{
		app{replicas: 1, container: "ports: [{containerPort: 8080}], readinessProbe: {initialDelaySeconds: 20}"},
		serviceWith("s", "selector: {app: web}, ports: [{name: metrics, port: 8080}]"),
	}.check(t, check.Options{})
	assert.Len(t, report.Findings, 2)
	assert.Zero(t, report.Count(check.Warning))
}

func TestARolloutWithoutItsTemplateIsNoted(t *testing.T) {
	const rollout = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {workloadRef: {name: web}}}"
	set, err := manifest.Read([]string{"-"}, strings.NewReader(rollout), "")
	require.NoError(t, err)
	assert.Contains(t, text(t, check.Run(set, check.Options{})), "its Pod template is in Deployment default/web, which is not in the input")
}

func TestARolloutsPodsHaveTheLabelsThatArgoAdds(t *testing.T) {
	rollout := strings.Replace(app{kind: "Rollout", replicas: 3,
		spec: "strategy: {canary: {stableMetadata: {labels: {role: stable}}, canaryMetadata: {labels: {role: canary}}}}"}.String(), "apps/v1", "argoproj.io/v1alpha1", 1)
	for role, want := range map[string]int{"stable": 0, "canary": 0, "other": 1} {
		report := input{rollout, serviceWith("s", "selector: {role: stable}"), pdbOver("{matchLabels: {app: web, role: " + role + "}}")}.check(t, check.Options{})
		assert.Equal(t, "Service s 3", rows(report))
		assert.Len(t, findings(report, advice.PDBSelectsNothing), want, role)
	}
}

func TestAMisplacedPDBNamesItsWorkloadIfThereIsOnlyOne(t *testing.T) {
	inNamespace := func(name string) string {
		return strings.Replace(app{replicas: 2}.String(), "metadata: {", "metadata: {namespace: "+name+", ", 1)
	}
	docs := input{pdb("p, namespace: other", "maxUnavailable: 1"), inNamespace("a")}
	assert.Contains(t, text(t, docs.check(t, check.Options{})), "although Deployment a/web has its labels")
	assert.NotContains(t, text(t, append(docs, inNamespace("b")).check(t, check.Options{})), "although")
}

func TestOnlyCustomResourcesThatRunPodsAreNoted(t *testing.T) {
	custom := func(version, kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a}, spec: {%s}}", version, kind, spec)
	}
	report := input{
		app{replicas: 2, labels: "app: api"},
		pdb("for-the-operator", "maxUnavailable: 1"),
		custom("kafka.strimzi.io/v1beta2", "Kafka", "kafka: {replicas: 3}"),
		custom("rabbitmq.com/v1beta1", "RabbitmqCluster", ""),
		custom("acid.zalan.do/v1", "postgresql", "numberOfInstances: 2"),
		custom("apps.openshift.io/v1", "DeploymentConfig", "replicas: 2"),
		custom("kafka.strimzi.io/v1beta2", "KafkaTopic", "replicas: 3"),
		custom("monitoring.coreos.com/v1", "ServiceMonitor", "selector: {}"),
		custom("cert-manager.io/v1", "Certificate", "secretName: a"),
		custom("kyverno.io/v1", "ClusterPolicy", "rules: [{pattern: {containers: []}}]"),
		custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", "properties: {replicas: {}}"),
	}.check(t, check.Options{})
	require.Len(t, report.Notes, 4)
	assert.Contains(t, report.Notes[0].Message, "Kafka default/a was not assessed")
	assert.Contains(t, text(t, report), "4 custom resources not assessed")
	assert.Equal(t, check.Info, findings(report, advice.PDBSelectsNothing)[0].Severity, "it may be for the operator's Pods")
}

func TestDriftNamesKeysAndNoValues(t *testing.T) {
	report := twinsWith(
		"env: [{name: PASSWORD, value: hunter2}, {name: SAME, value: a}], args: [--token=hunter3], envFrom: [{secretRef: {name: keys}}]",
		"env: [{name: PASSWORD, value: hunter4}, {name: SAME, value: a}], resources: {requests: {cpu: 777m}}, "+probed,
	).check(t, check.Options{})
	assert.Contains(t, findings(report, advice.TwinDrift)[0].Message, "container app differs in command line (args), environment (PASSWORD), "+
		"configuration references (Secret keys), probes (readinessProbe) and resources (requests.cpu).")
	assert.NotRegexp(t, "hunter|777", text(t, report))
}

func TestAFloorThatThePipelineWouldMissIsNoted(t *testing.T) {
	report := input{service, floor, app{replicas: 2, pod: eksSpot, labels: "app: web, app.kubernetes.io/instance: spot"}}.check(t, check.Options{})
	require.Len(t, report.Notes, 1)
	assert.Contains(t, report.Notes[0].Message, "judge them as two services")
	assert.Empty(t, input{service, floor, spotTwin}.check(t, check.Options{}).Notes)
}

func TestNoFindingsStandsAloneOnlyWhenNoRowReachesZero(t *testing.T) {
	assert.Contains(t, text(t, input{app{replicas: 3, pod: spread(zone, "minDomains: 3")}}.check(t, check.Options{})), ": no findings.\n")
	assert.Contains(t, text(t, input{app{}}.check(t, check.Options{})), ": no findings, but the table has 1 service scaled to 0.\n")

	report := input{app{replicas: 3, pod: apart}}.check(t, check.Options{})
	assert.Contains(t, text(t, report), ": no findings, but losing a zone can leave 1 service with 0 Pods.\n")
	assert.Equal(t, 1, report.Summary.ReachZero)
}
