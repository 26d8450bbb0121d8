package message_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/notify/message"
)

const (
	zone       = "asia-northeast3-a"
	incidentID = "incident/acme/asia-northeast3/prod/20260303T021311Z"
)

var (
	start = time.Date(2026, 3, 3, 2, 13, 11, 0, time.UTC)
	prod  = fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: "prod"}
	// plain has no settings, and speaks English.
	plain message.Renderer
)

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

func configured(language string) message.Renderer {
	return message.Renderer{Language: language, PriorityNamespaces: []string{"payments", "team-5"}, Links: message.Links{
		Logs:    "https://logs.example.com/query;query={query};startTime={from};endTime={to}?project={project}",
		Runbook: "https://wiki.example.com/{namespace}/{workload}?zone={zone}&id={id}",
	}}
}

func episodeID(bucket int) projection.EpisodeID {
	return projection.EpisodeID{Cluster: prod, Group: zone, Start: at(bucket * 600).Truncate(10 * time.Minute)}
}

func nodeName(n int) string { return fmt.Sprintf("gke-prod-spot-1a2b3c4d-%04d", n) }

// episodeOf has settled preemptions of so many Nodes, a second apart, each with a DaemonSet's Pod.
func episodeOf(nodes int) episode.Episode {
	e := episode.New(episodeID(0), 10*time.Minute)
	for n := range nodes {
		loss := fact.Loss{At: at(n), Cause: fact.SpotPreemption, Zone: zone}
		e.Losses = append(e.Losses, episode.Loss{Loss: loss, Node: nodeName(n), Impact: episode.Settled})
	}
	agent := workload.Row{Namespace: "kube-system", Name: "fluentbit", Kind: fact.DaemonSet, Class: workload.System, Lost: nodes, Complete: true}
	hit(&e, agent, 0)
	return e
}

// hit adds a row, and deals its lost Pods to the Nodes from the given one on.
func hit(e *episode.Episode, row workload.Row, firstNode int) {
	for n := range row.Lost {
		loss := &e.Losses[(firstNode+n)%len(e.Losses)]
		name := fmt.Sprintf("%s-%02d", row.Name, n)
		loss.Pods = append(loss.Pods, episode.Pod{Namespace: row.Namespace, Name: name, Class: row.Class, Workload: row.Name, Kind: row.Kind})
		if row.Class == workload.User {
			loss.UserPods++
		} else {
			loss.SystemPods++
		}
	}
	e.Workloads = append(e.Workloads, row)
	slices.SortFunc(e.Workloads, workload.Compare)
}

// rowOf is a Deployment that was back after 40 s.
func rowOf(service string, lost, fewest, wanted int) workload.Row {
	namespace, name, _ := strings.Cut(service, "/")
	return workload.Row{
		Namespace: namespace, Name: name, Kind: fact.Deployment, Class: workload.User, Lost: lost, Complete: true,
		Service: &workload.Service{ServiceName: name, Wanted: wanted, Before: wanted, Fewest: fewest, State: workload.Ready, RecoverySeconds: new(40)},
	}
}

// downRow is a Deployment that lost all its Pods, and has none back.
func downRow(service string, wanted int) workload.Row {
	row := rowOf(service, wanted, 0, wanted)
	row.Outage, row.State, row.RecoverySeconds, row.WantedNow = dip.Down, workload.Waiting, nil, wanted
	return row
}

func episodeWith(rows ...workload.Row) episode.Episode {
	e := episodeOf(2)
	for _, row := range rows {
		hit(&e, row, 0)
	}
	return e
}

func harmlessEpisode() episode.Episode {
	return episodeWith(rowOf("shop/web", 28, 18, 28), rowOf("search/query", 5, 35, 40))
}

func severeEpisode() episode.Episode {
	api := downRow("payments/api", 2)
	api.Stuck, api.SharedNode = []fact.Obstacle{fact.ImagePull}, nodeName(0)
	api.Rules = []advice.Name{advice.SharedNode, advice.AllOnSpot}
	web := rowOf("shop/web-spot", 2, 4, 6)
	web.ServiceName, web.Standard = "web", &dip.Standard{Before: 2, Fewest: 2}
	e := episodeOf(1)
	hit(&e, api, 0)
	hit(&e, web, 0)
	hit(&e, workload.Row{Namespace: "batch", Name: "export", Kind: "Job", Class: workload.User, Lost: 1, Complete: true}, 0)
	return e
}

func unknownEpisode() episode.Episode {
	cache := downRow("data/cache", 1)
	cache.Complete, cache.Doubt = false, projection.NotBootstrapped
	e := episodeWith(cache)
	for i := range e.Losses {
		e.Losses[i].Impact, e.Losses[i].CoverageGap = episode.Unknown, projection.NotBootstrapped
	}
	return e
}

func stormEpisode() episode.Episode {
	e := episodeOf(100)
	for n := range 40 {
		hit(&e, downRow(fmt.Sprintf("team-%d/service-%d", n%7, n), 20), n*20)
	}
	return e
}

// down is an outage that lasts, of a service with no ready Pod.
func down(service string, wanted int) dip.Dip {
	namespace, name, _ := strings.Cut(service, "/")
	return dip.Dip{
		Project: prod.Project, Location: prod.Location, Cluster: prod.Name, Namespace: namespace, Service: name,
		Workloads: []dip.Workload{{Kind: fact.Deployment, Name: name}},
		From:      start, Wanted: wanted, Before: wanted, WantedNow: wanted, Outage: dip.Down, Complete: true,
		Episodes: []string{episodeID(0).String()}, Causes: []fact.Cause{fact.SpotPreemption},
	}
}

func recovered(d dip.Dip, seconds int) dip.Dip {
	d.To, d.End, d.ReadyNow, d.SecondsAtZero = at(seconds), dip.Recovered, d.WantedNow, seconds-18
	d.StuckNow = nil
	return d
}

func stalled(d dip.Dip) dip.Dip {
	d.Complete, d.Doubt, d.Gaps = false, dip.FeedStalled, []dip.Gap{{From: at(60)}}
	d.Tracking.Unsure = []projection.Interval{{From: at(60), To: projection.Forever}}
	return d
}

func withGap(d dip.Dip) dip.Dip {
	d.Complete, d.Doubt, d.Gaps = false, projection.FeedGap, []dip.Gap{{From: at(30), To: at(90)}}
	d.Tracking.Unsure = []projection.Interval{{From: at(30), To: at(100)}}
	return d
}

func stuck() dip.Dip {
	d := down("payments/api", 2)
	d.Stuck, d.StuckNow = []fact.Obstacle{fact.Unschedulable}, []fact.Obstacle{fact.Unschedulable}
	d.SchedulingCauses, d.Starting = []fact.SchedulingCause{fact.NoRoom, fact.Taint}, 2
	d.SharedNode, d.Advice = nodeName(0), []advice.Name{advice.SharedNode, advice.AllOnSpot}
	return d
}

// newsOf makes an incident whose outages all go to one channel.
func newsOf(outages ...dip.Dip) message.IncidentNews {
	i := incident.Incident{
		ID: incidentID, ShortID: projection.ShortID(incidentID),
		Project: prod.Project, Location: prod.Location, Cluster: prod.Name, Start: start,
	}
	for _, d := range outages {
		i.Outage, i.End = dip.Worse(i.Outage, d.Outage), projection.Latest(i.End, d.Span().To)
		i.Services = append(i.Services, d.QualifiedName())
	}
	if i.End.Equal(projection.Forever) {
		i.End = time.Time{}
	}
	permalinks := map[string]string{episodeID(0).String(): "https://slack.example.com/archives/C1/p1"}
	return message.IncidentNews{Incident: i, Outages: outages, Permalinks: permalinks}
}

func openIncident() message.IncidentNews {
	web := down("shop/web", 6)
	web.Outage, web.Fewest, web.ReadyNow, web.Starting, web.Scheduled = dip.Degraded, 2, 2, 4, 3
	return newsOf(recovered(down("search/query", 3), 95), web, stuck())
}

// stormIncident has 200 episodes. Every tenth of its services is back.
func stormIncident(services int, nameOf func(n int) string) message.IncidentNews {
	var outages []dip.Dip
	for n := range services {
		d := down(nameOf(n), 2+n%5)
		d.Episodes, d.Advice = []string{episodeID(n % 200).String()}, []advice.Name{advice.AllOnSpot}
		d.Stuck, d.StuckNow = []fact.Obstacle{fact.Unschedulable}, []fact.Obstacle{fact.Unschedulable}
		if n%10 == 0 {
			d = recovered(d, 120)
		}
		outages = append(outages, d)
	}
	return newsOf(outages...)
}

func shortName(n int) string { return fmt.Sprintf("team-%d/service-%d", n%7, n) }
