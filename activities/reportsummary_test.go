package activities

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/message"
)

func TestASummaryCountsOnlyOutagesAndOwnsUpToUnpricedHours(t *testing.T) {
	prod := fact.Cluster{Project: "acme", Location: "us-east1", Name: "prod"}
	web := report.ServiceName{Cluster: prod, Namespace: "shop", Service: "web"}
	summary := summaryOf(&report.Report{
		Clusters: []fact.Cluster{prod, fact.UnknownCluster("acme")},
		Currency: "USD",
		Totals:   &report.Figures{Outages: 1, Saved: new(12.5), NodeHoursComplete: true, UnpricedSpotNodeHours: 3},
		Before:   &report.Figures{Outages: 2, ServicesWithOutages: 1, SecondsAtZero: 90, UnsureOutages: 1},
		Services: []*report.Service{
			{ServiceName: web, Harm: report.Harm{Dips: 2, Outages: 1, SecondsAtZero: 75, Complete: true}, InOutages: report.OutageTime{Outages: 1, SecondsAtZero: 60}},
			{ServiceName: report.ServiceName{Cluster: prod, Namespace: "shop", Service: "cart"}, Harm: report.Harm{Dips: 1}},
		},
	})

	assert.Equal(t, []fact.Cluster{prod}, summary.Clusters)
	assert.Equal(t, []message.ReportService{{Cluster: prod, Name: "shop/web", Outages: 1, AtZero: time.Minute, Certainty: message.AtLeast}}, summary.Services,
		"a gap in the window may hide another outage")
	assert.Equal(t, &message.ReportTotals{Outages: 2, Services: 1, AtZero: 90 * time.Second, Certainty: message.Maybe}, summary.Before)
	require.NotNil(t, summary.Saving)
	assert.Equal(t, message.ReportSaving{Amount: 12.5, Currency: "USD", Certainty: message.AtLeast}, *summary.Saving)
}
