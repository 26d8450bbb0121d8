package deploy_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	alertRules = "deploy/helm/nodefall/templates/prometheusrule.yaml"
	dashboard  = "deploy/grafana-dashboard.json"
	manual     = "docs/operating.md"
)

func metricsIn(text string) []string {
	names := regexp.MustCompile(`\bnodefall_[a-z_]+`).FindAllString(strings.ReplaceAll(text, "_bucket", ""), -1)
	slices.Sort(names)
	return slices.Compact(names)
}

// exportedMetrics asks for descriptions, since a scrape leaves out a counter that has not counted yet.
func exportedMetrics(t *testing.T) []string {
	t.Helper()
	settings := config.Defaults()
	settings.Store = store.SQLiteFile(filepath.Join(t.TempDir(), "nodefall.db"))
	s, err := store.Open(t.Context(), settings.StoreOptions())
	require.NoError(t, err)
	defer s.Close()
	m := metrics.New()
	m.Watch(s, time.Now)

	descriptions := make(chan *prometheus.Desc)
	go func() {
		m.Registry.Describe(descriptions)
		close(descriptions)
	}()
	var text strings.Builder
	for description := range descriptions {
		text.WriteString(description.String())
	}
	return metricsIn(text.String())
}

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	require.True(t, json.Valid([]byte(readFile(t, dashboard))))
	exported := exportedMetrics(t)
	for _, path := range []string{alertRules, dashboard} {
		used := metricsIn(readFile(t, path))
		assert.NotEmpty(t, used, path)
		assert.Subset(t, exported, used, path)
	}
}

func TestTheManualHasEveryMetricAndAlert(t *testing.T) {
	page := readFile(t, manual)
	assert.Equal(t, exportedMetrics(t), metricsIn(page))

	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, alertRules), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Contains(t, page, "`"+alert[1]+"`")
	}
}
