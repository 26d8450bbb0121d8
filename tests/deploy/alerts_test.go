//go:build slow

package deploy_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodefall/nodefall/internal/dev/program"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

// recoveryTest is for promtool. It takes two counters' samples, a minute apart, and how many alerts fire after an hour.
const recoveryTest = `
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'nodefall_rebuilt_workflows_total{namespace="nodefall", job="nodefall-server", workflow="Episode"}', values: %q}
      - {series: 'nodefall_temporal_restarts_total{namespace="nodefall", job="nodefall-server"}', values: %q}
    promql_expr_test:
      - expr: count(ALERTS{alertname="NodefallTemporalRecovered", alertstate="firing", severity="warning"}) or vector(0)
        eval_time: 60m
        exp_samples: [{labels: "{}", value: %d}]
`

func renderedRules(t *testing.T) string {
	var rule struct{ Spec any }
	manifest := output(t, helm(t, []string{builtIn, monitored}, "template", "nodefall", chart, "--namespace", "nodefall", "--show-only", "templates/prometheusrule.yaml"))
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &rule))
	rules, err := yaml.Marshal(rule.Spec)
	require.NoError(t, err)
	return string(rules)
}

func runPromtool(t *testing.T, rules, test string) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "rules.yaml"), rules)
	writeFile(t, filepath.Join(dir, "test.yaml"), test)
	output(t, isolated(t, testbed.Program(t, program.Promtool), "test", "rules", filepath.Join(dir, "test.yaml")))
}

func TestARecentRebuildOrRestartOfTemporalWarns(t *testing.T) {
	rules := renderedRules(t)
	for name, c := range map[string]struct {
		rebuilt, restarts string
		alerts            int
	}{
		"nothing":                      {"0x60", "0x60", 0},
		"a rebuild":                    {"0x50 2x9", "0x60", 1},
		"a restart":                    {"0x60", "0x50 1x9", 1},
		"both":                         {"0x50 2x9", "0x50 1x9", 1},
		"a rebuild before any scrape":  {"_x50 2x10", "_x50 0x10", 1},
		"a sound new Pod":              {"_x50 0x10", "_x50 0x10", 0},
		"long ago":                     {"0x10 2x49", "0x10 1x49", 0},
		"long ago, with a gap between": {"2x19 _x15 2x25", "0x60", 0},
	} {
		t.Run(name, func(t *testing.T) {
			runPromtool(t, rules, fmt.Sprintf(recoveryTest, c.rebuilt, c.restarts, c.alerts))
		})
	}
}

// seriesTest takes a metric and its samples, those of nodefall_store_up, an alert, and how many fire after two hours.
const seriesTest = `
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: '%s{namespace="nodefall", job="nodefall-server"}', values: %q}
      - {series: 'nodefall_store_up{namespace="nodefall", job="nodefall-server"}', values: %q}
    promql_expr_test:
      - expr: count(ALERTS{alertname=%q, alertstate="firing"}) or vector(0)
        eval_time: 120m
        exp_samples: [{labels: "{}", value: %d}]
`

func TestAlertsOnFailingActivitiesAndAFaultyStore(t *testing.T) {
	metrics := map[string]string{
		"NodefallActivityFailing":  "nodefall_failing_activity_attempts_total",
		"NodefallRecordUnreadable": "nodefall_unreadable_records_total",
		"NodefallStoreUnwritable":  "nodefall_store_writable",
	}
	const up = "1x120"
	rules := renderedRules(t)
	for name, c := range map[string]struct {
		alert, samples, storeUp string
		alerts                  int
	}{
		"an activity fails for long":   {"NodefallActivityFailing", "_x100 1+3x20", up, 1},
		"it is tried every 3 minutes":  {"NodefallActivityFailing", "_x100 1x2 2x2 3x2 4x2 5x2 6x2 7x2", up, 1},
		"it failed for 3 minutes":      {"NodefallActivityFailing", "_x106 1+3x3 10x10", up, 0},
		"it works again":               {"NodefallActivityFailing", "_x60 1+3x40 121x19", up, 0},
		"no record is damaged":         {"NodefallRecordUnreadable", "0x120", up, 0},
		"one was read":                 {"NodefallRecordUnreadable", "0x100 1x19", up, 1},
		"one was read before a scrape": {"NodefallRecordUnreadable", "_x100 1x20", up, 1},
		"one was read long ago":        {"NodefallRecordUnreadable", "0x10 1x109", up, 0},
		"writes fail":                  {"NodefallStoreUnwritable", "1x100 0x19", up, 1},
		"a write failed":               {"NodefallStoreUnwritable", "1x118 0x1", up, 0},
		"the store is down altogether": {"NodefallStoreUnwritable", "1x100 0x19", "1x100 0x19", 0},
	} {
		t.Run(name, func(t *testing.T) {
			runPromtool(t, rules, fmt.Sprintf(seriesTest, metrics[c.alert], c.samples, c.storeUp, c.alert, c.alerts))
		})
	}
}
