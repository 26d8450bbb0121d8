package check_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/core/advice"
)

func TestAHeadlessServiceMakesNoTwinsOfDifferentPrograms(t *testing.T) {
	ring := serviceWith("ring", "clusterIP: None, selector: {app: web}")
	member := func(name, component, pod string) app {
		return app{name: name, labels: "app: web, app.kubernetes.io/component: " + component, replicas: 2, pod: pod, container: "args: [-target=" + name + "]"}
	}
	report := input{ring, member("querier", "read", eksSpot), member("ingester", "write", eksStandard)}.check(t, check.Options{})
	assert.Empty(t, findings(report, advice.TwinDrift))
	assert.Empty(t, report.Notes)

	report = input{ring, member("a", "read", eksSpot), member("b", "read", eksStandard)}.check(t, check.Options{})
	assert.Len(t, findings(report, advice.TwinDrift), 1, "their labels make them twins")
}

func TestTwinsBehindTheirOwnServicesDifferOnlyForInformation(t *testing.T) {
	report := input{
		serviceWith("prod", "selector: {twin: floor}"), floor,
		serviceWith("staging", "selector: {twin: web}"), app{replicas: 2, pod: eksSpot, image: "web:2", container: "env: [{name: DB, value: a}]"},
	}.check(t, check.Options{})
	for _, rule := range []advice.Name{advice.ImageSkew, advice.TwinDrift} {
		found := findings(report, rule)
		require.Len(t, found, 1, rule)
		assert.Equal(t, check.Info, found[0].Severity)
		assert.Contains(t, found[0].Message, "Each has its own Service")
	}
}

func TestAFloorMayNameOneOfTwinsWithoutAService(t *testing.T) {
	report := input{floor, spotTwin}.check(t, check.Options{Floors: map[string]int{"default/floor": 3}})
	assert.Empty(t, report.Notes)
	assert.Contains(t, text(t, report), "can leave 2 of 6 Pods, below the declared floor of 3")
}

func TestAFloorThatNamesAWorkloadBehindAServiceIsToldTheService(t *testing.T) {
	report := input{service, floor, spotTwin}.check(t, check.Options{Floors: map[string]int{"default/floor": 3}})
	assert.Contains(t, text(t, report), "is not enforced: declare it for its Service, default/web")
}

func TestATwinThatIsOnlyScrapedIsNoFloor(t *testing.T) {
	report := input{
		serviceWith("s", "selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}, {name: metrics, port: 9090, targetPort: metrics}]"),
		app{replicas: 4, pod: eksSpot, container: "ports: [{name: http}, {name: metrics}]"},
		app{name: "floor", replicas: 2, pod: eksStandard, container: "ports: [{name: web}, {name: metrics}]"},
	}.check(t, check.Options{})
	assert.Contains(t, rows(report), "Service s 4")
	assert.Contains(t, text(t, report), "since it has no port named http")
}

func TestEitherTwinAloneMaySayWhichItIs(t *testing.T) {
	standard := app{name: "floor", replicas: 2, pod: eksStandard, container: "env: [{name: CAPACITY, value: standard}]"}
	assert.Empty(t, findings(input{service, standard, spotTwin}.check(t, check.Options{}), advice.TwinDrift))
}

func TestHundredsOfWorkloadsBehindOneServiceGiveUpInTime(t *testing.T) {
	docs := input{service}
	for i := range 300 {
		docs = append(docs, app{name: fmt.Sprint("web-", i), replicas: 2, pod: fmt.Sprintf(
			"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {twin: web-%d}}}]}}", hostname, i)})
	}
	row := docs.check(t, check.Options{}).Survival[0]
	assert.Nil(t, row.AfterNode, "the search was cut short")
	assert.Equal(t, new(0), row.AfterZone)
}
