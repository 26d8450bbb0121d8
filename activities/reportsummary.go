package activities

import (
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/message"
)

// summaryOf picks from a report what its message tells.
func summaryOf(r *report.Report) message.Report {
	summary := message.Report{
		From: r.From, To: r.To, Totals: totalsOf(r.Totals),
		Clusters:     slices.DeleteFunc(slices.Clone(r.Clusters), fact.Cluster.IsUnknown),
		ForcedLosses: r.Totals.ForcedLosses, VoluntaryLosses: r.Totals.VoluntaryLosses, DrainsUnseen: len(r.DrainsUnseen) > 0,
	}
	if r.Before != nil {
		summary.Before = new(totalsOf(r.Before))
	}
	if saved := r.Totals.Saved; saved != nil {
		complete := r.Totals.NodeHoursComplete && r.Totals.UnpricedSpotNodeHours == 0 && r.Totals.OtherNodeHours == 0
		summary.Saving = &message.ReportSaving{Amount: *saved, Currency: r.Currency, Complete: complete}
	}
	for _, s := range r.Services {
		if s.Outages > 0 {
			summary.Services = append(summary.Services, serviceOf(s.ServiceName, s.Outages, secondsAtZeroInOutages(r, s.ServiceName), s.Complete))
		}
		if len(summary.Services) == message.ReportRows {
			break
		}
	}
	for _, change := range r.FirstChanges() {
		first := change.Evidence[0]
		summary.Changes = append(summary.Changes, message.ReportChange{
			Kind: string(change.Kind), Title: change.Title, OfOutages: first.OfOutages,
			Evidence: serviceOf(first.ServiceName, first.Outages, first.SecondsAtZero, first.Unsure == 0),
		})
	}
	return summary
}

// secondsAtZeroInOutages leaves out the dips that kept to their rule, so that no service has more than the headline.
func secondsAtZeroInOutages(r *report.Report, service report.ServiceName) (seconds int) {
	for _, outage := range r.Outages {
		if outage.ServiceName == service {
			seconds += outage.SecondsAtZero
		}
	}
	return seconds
}

func totalsOf(f *report.Figures) message.ReportTotals {
	return message.ReportTotals{
		Outages: f.Outages, Services: f.ServicesWithOutages,
		AtZero: time.Duration(f.SecondsAtZero) * time.Second, Complete: f.Complete,
	}
}

func serviceOf(name report.ServiceName, outages, secondsAtZero int, complete bool) message.ReportService {
	return message.ReportService{
		Cluster: name.Cluster, Name: name.Namespace + "/" + name.Service,
		Outages: outages, AtZero: time.Duration(secondsAtZero) * time.Second, Complete: complete,
	}
}

// clusterFlag narrows `nodefall report` to the clusters. The equals sign is for a name that begins with a hyphen.
func clusterFlag(clusters []fact.Cluster) string {
	names := make([]string, len(clusters))
	for i, cluster := range clusters {
		names[i] = cluster.String()
	}
	if len(names) == 1 {
		return "--cluster=" + names[0]
	}
	return "--only-clusters=" + strings.Join(names, ",")
}
