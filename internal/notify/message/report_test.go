package message_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/message"
)

func quietWeek() message.Report {
	return message.Report{
		From: at(0), To: at(0).AddDate(0, 0, 7), Clusters: []fact.Cluster{{Name: "prod"}},
		ForcedLosses: 12,
		Command:      "nodefall report --since 2026-03-03T02:13:00Z --until 2026-03-10T02:12:59Z",
	}
}

func unseenWeek() message.Report {
	r := quietWeek()
	r.Totals.Certainty = message.AtLeast
	r.Before = &message.ReportTotals{Outages: 2, Services: 1, AtZero: time.Minute, Certainty: message.Maybe}
	r.Saving = &message.ReportSaving{Amount: 12.5, Currency: "USD", Certainty: message.AtLeast}
	return r
}

func badWeek() message.Report {
	r := quietWeek()
	prod, staging := r.Clusters[0], fact.Cluster{Name: "staging"}
	r.Clusters = append(r.Clusters, staging)
	r.Totals = message.ReportTotals{Outages: 7, Services: 4, AtZero: 611 * time.Second}
	r.Before = &message.ReportTotals{}
	r.Services = []message.ReportService{
		{Cluster: prod, Name: "payments/api", Outages: 3, AtZero: 371 * time.Second},
		{Cluster: staging, Name: "shop/web", Outages: 2, AtZero: 4 * time.Minute},
		{Cluster: prod, Name: "search/query", Outages: 1},
		{Cluster: prod, Name: "data/cache", Outages: 1},
	}
	r.Changes = []message.ReportChange{
		{Kind: "shared-node", Title: "Put replicas on different Nodes", Evidence: r.Services[0], OfOutages: 3},
		{Kind: "image-pull", Title: "Make images pullable on a new Node", Evidence: r.Services[2], OfOutages: 1},
	}
	r.ForcedLosses, r.VoluntaryLosses = 1204, 40
	r.Saving = &message.ReportSaving{Amount: 1234567.8, Currency: "KRW"}
	r.Hotspots = []message.ReportHotspot{{By: "zone", Name: "asia-northeast3-c", Per1000: 41.7, OthersPer1000: 10.4}}
	r.ClusterFlag = "--only-clusters=prod,staging"
	return r
}

func TestAReportFitsSlackAndMentionsNobodyWhateverItsNames(t *testing.T) {
	forAwkwardNames(t, func(t *testing.T, renderer message.Renderer, name string) {
		r := badWeek()
		service := message.ReportService{Cluster: fact.Cluster{Name: name}, Name: name + "/" + name, Outages: 1}
		r.Services = slices.Repeat([]message.ReportService{service}, 50)
		r.Changes = slices.Repeat([]message.ReportChange{{Title: "Change it", Evidence: service}}, 50)
		r.Hotspots[0].Name = name
		r.Saving.Currency, r.ClusterFlag = name, strings.Repeat(name, 40)
		for _, clusters := range []int{1, 40} {
			r.Clusters = slices.Repeat([]fact.Cluster{service.Cluster}, clusters)
			post := renderer.Report(r).Post
			requireFitsSlack(t, post)
			assert.Contains(t, transcript(post), r.Command)
		}
	})
}

func TestAChangeClaimsNoShareOfOutagesThatMayBeMore(t *testing.T) {
	r := badWeek()
	r.Changes[0].Evidence.Certainty, r.Changes[1].Evidence.Certainty = message.Maybe, message.AtLeast
	said := transcript(message.Renderer{}.Report(r).Post)
	assert.Contains(t, said, "different Nodes · `payments/api` (`prod`): maybe 3 outages,")
	assert.Contains(t, said, "a new Node · `search/query` (`prod`): at least 1 outage")
}
