//go:build slow

package deploy_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/subprocess"
	"github.com/nodefall/nodefall/internal/dev/program"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

const chart = root + "/deploy/helm/nodefall"

// Pieces of values.
const (
	gkeCluster = `cluster: acme/asia-northeast3/prod`
	onePod     = `sqlite: {enabled: true}`
	builtIn    = `{cluster: prod, watcher: {enabled: true}, temporal: {builtIn: true}}`
	fleet      = `{cluster: prod, watcher: {enabled: true}, postgres: {url: "postgres://nodefall@db/nodefall", passwordSecret: {name: db}}}`
	member     = `worker: {enabled: false}`
	watcher    = `{cluster: prod, watcher: {enabled: true}}`
	notices    = `{cluster: acme/asia-northeast3/prod, watcherPlusNotices: true, config: {subscription: [nodefall-vms]}}`
	monitored  = `{serviceMonitor: {enabled: true, labels: {release: prometheus}}, prometheusRule: {enabled: true, labels: {release: prometheus}}}`
)

// helm prepares a helm command with each piece of values in a file of its own.
func helm(t testing.TB, values []string, args ...string) *exec.Cmd {
	t.Helper()
	for _, piece := range values {
		path := filepath.Join(t.TempDir(), "values.yaml")
		writeFile(t, path, piece)
		args = append(args, "--values", path)
	}
	return isolated(t, testbed.Program(t, program.Helm), args...)
}

func render(t *testing.T, values ...string) string {
	t.Helper()
	return output(t, helm(t, values, "template", "any-release", chart, "--namespace", "nodefall"))
}

// object is as much of a rendered manifest as the tests read.
type object struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Data     map[string]string
	Spec     struct {
		Replicas int
		Template *corev1.PodTemplateSpec
		networkingv1.NetworkPolicySpec
	}
}

func decodeObjects(t testing.TB, manifests string) (objects []object) {
	t.Helper()
	for text := range strings.SplitSeq(manifests, "\n---\n") {
		var o object
		require.NoError(t, yaml.Unmarshal([]byte(text), &o))
		objects = append(objects, o)
	}
	return objects
}

func TestTheChartPassesLintAndCheck(t *testing.T) {
	for name, values := range map[string][]string{
		"defaults":          nil,
		"monitored":         {gkeCluster, monitored},
		"paging":            {gkeCluster, paging},
		"one Pod":           {onePod},
		"watcher":           {watcher},
		"notices":           {notices, monitored},
		"monitored one Pod": {onePod, watcher, monitored},
		"built-in Temporal": {builtIn, `{keepOffSpot: karpenter, networkPolicy: {enabled: true}, slack: {token: xoxb-1}}`},
		"fleet":             {fleet, monitored, `keepOffSpot: eks`},
		"member":            {fleet, member, `keepOffSpot: aks`},
	} {
		t.Run(name, func(t *testing.T) {
			output(t, helm(t, values, "lint", "--strict", chart))
			check := isolated(t, testbed.Binary(t), "check", "-", "--fail-on", "info")
			check.Stdin = strings.NewReader(render(t, values...))
			report := output(t, check)
			assert.Contains(t, report, "never: rules out")
			assert.NotContains(t, report, "do-not-disrupt")
		})
	}
}

func TestTheDefaultsSilenceNoRuleAndLeaveTimeToDrain(t *testing.T) {
	manifests := render(t)
	assert.NotContains(t, manifests, "nodefall/ignore")
	for _, o := range decodeObjects(t, manifests) {
		if pod := o.Spec.Template; pod != nil {
			assert.Greater(t, float64(*pod.Spec.TerminationGracePeriodSeconds), config.Defaults().ShutdownTimeout.Get().Seconds())
		}
	}
}

func TestTheChartRefusesValuesThatCannotWork(t *testing.T) {
	for values, cause := range map[string]string{
		`workers: {replicas: 3}`:                                      "workers",
		`watcher: {replicas: 0}`:                                      "replicas",
		`{sqlite: {enabled: true}, watcher: {replicas: 2}}`:           "one Pod",
		`worker: {enabled: false}`:                                    "nothing to run",
		`temporal: {builtIn: true}`:                                   "no source",
		`postgres: {url: "db:5432"}`:                                  "must start with",
		`{sqlite: {enabled: true}, postgres: {url: "postgres://db"}}`: "choose one",
		`keepOffSpot: gce`:                                            "keepOffSpot",
		`image: {digest: latest}`:                                     "digest",
		`config: {temporal-dir: /tmp}`:                                "temporal.builtIn",
		`config: {slack-chanel: C1}`:                                  "slack-chanel",
		`config: {services: [{mach: ["*/*"]}]}`:                       "mach",
		`config: {receivers: [{name: a, webhook: {urls: []}}]}`:       "urls",
		`watcher: {enabled: true}`:                                    "watcher.enabled needs cluster",
		`watcherPlusNotices: true`:                                    "watcherPlusNotices needs cluster",
		`{watcherPlusNotices: true, cluster: prod}`:                   "config.subscription",
		`cluster: acme/prod`:                                          "cluster",
		`config: {shadow: false}`:                                     "config.slack-channel",
		`config: {shadow: "false"}`:                                   "shadow",
		`config: {store: "sqlite:/tmp/x"}`:                            "sqlite.enabled",
		`config: {watch: true}`:                                       "watcher.enabled",
		`config: {subscription: {name: one}}`:                         "subscription",
		`config: null`:                                                "missing property 'config'",
		`temporal: {tls: null}`:                                       "missing property 'tls'",
		`image: {repository: "registry:5000/nodefall:0.1.0"}`:         "image.tag",
		`podLabels: {app.kubernetes.io/name: ours}`:                   "selectors",
		`slack: {tokn: xoxb-1}`:                                       "tokn",
		`temporal: {address: "http://temporal:80"}`:                   "address",
		`secretFiles: {pagerduty: {name: keys}}`:                      "key",
		`secretFiles: {../up: {name: a, key: b}}`:                     "../up",
		`config: {prometheus: {bearer-token-file: /secrets/token}}`:   "secretFiles.token",
		`prometheusRule: {enabled: true}`:                             "serviceMonitor.enabled",
	} {
		assert.ErrorContains(t, subprocess.Run(helm(t, []string{values}, "template", chart)), cause, values)
	}
}

func TestTheChartTakesWhatNodefallTakes(t *testing.T) {
	for _, values := range []string{
		`config: {subscription: "one, two"}`,
		`config: {receivers: null, prometheus: null, timezone: null}`,
		`config: {timezone: Asia/Seoul, report-schedule: "0 9 * * MON"}`,
		`config: {silence-after: 0, services: [{match: "*/*", min-ready: 50%}], links: {logs: ""}}`,
		`slack: {token: xoxb-1, tokenSecret: null}`,
		`image: {repository: "registry:5000/nodefall"}`,
	} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		writeFile(t, path, rendered(t, values).ofKind("ConfigMap")[0].Data["config.yaml"])
		check := isolated(t, testbed.Binary(t), "check", "-", "--config", path)
		check.Stdin = strings.NewReader(render(t, values))
		output(t, check)
	}
}
