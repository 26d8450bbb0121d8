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
		summary.Saving = &message.ReportSaving{Amount: *saved, Currency: r.Currency, Certainty: certaintyOf(r.Totals.PricesAllHours(), 0)}
		if !r.Totals.NodeHoursComplete {
			summary.Saving.Certainty = message.Maybe
		}
	}
	// The message has no room to say why the Node-hours may be wrong.
	if len(r.Hotspots) > 0 && r.Totals.NodeHoursComplete {
		hot := r.Hotspots[0]
		summary.Hotspots = append(summary.Hotspots, message.ReportHotspot{By: string(hot.By), Name: hot.Name, Per1000: hot.Per1000, OthersPer1000: hot.OthersPer1000})
	}
	for _, s := range r.Services {
		if s.Outages > 0 {
			summary.Services = append(summary.Services, serviceOf(s.ServiceName, s.InOutages, s.Complete && r.Totals.Complete))
		}
		if len(summary.Services) == message.ReportRows {
			break
		}
	}
	for _, change := range r.FirstChanges() {
		first := change.Evidence[0]
		summary.Changes = append(summary.Changes, message.ReportChange{
			Kind: string(change.Kind), Title: change.Title, OfOutages: first.OfOutages,
			Evidence: serviceOf(first.ServiceName, first.OutageTime, r.Totals.Complete),
		})
	}
	return summary
}

func certaintyOf(complete bool, unsureOutages int) message.Certainty {
	switch {
	case unsureOutages > 0:
		return message.Maybe
	case !complete:
		return message.AtLeast
	}
	return message.Exact
}

func totalsOf(f *report.Figures) message.ReportTotals {
	return message.ReportTotals{
		Outages: f.Outages, Services: f.ServicesWithOutages,
		AtZero: time.Duration(f.SecondsAtZero) * time.Second, Certainty: certaintyOf(f.Complete, f.UnsureOutages),
	}
}

func serviceOf(name report.ServiceName, outages report.OutageTime, complete bool) message.ReportService {
	return message.ReportService{
		Cluster: name.Cluster, Name: name.Namespace + "/" + name.Service,
		Outages: outages.Outages, AtZero: time.Duration(outages.SecondsAtZero) * time.Second, Certainty: certaintyOf(complete, outages.Unsure),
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
