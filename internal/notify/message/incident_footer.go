package message

import (
	"cmp"
	"slices"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// footer holds the links, the short ID and the command that tells the whole story.
func (w incidentWriter) footer() []string {
	return append(w.linksTo(w.linkSubject()), w.code(w.shortID()), w.command())
}

func (w incidentWriter) shortID() string {
	return cmp.Or(w.news.Incident.ShortID, projection.ShortID(w.news.Incident.ID))
}

func (w incidentWriter) command() string { return w.code("nodefall incidents " + w.shortID()) }

func (w incidentWriter) linkSubject() linkSubject {
	i := w.news.Incident
	subject := linkSubject{
		id: i.ID, shortID: w.shortID(), cluster: i.ClusterID(), zone: w.onlyZone(),
		first: i.Start, last: projection.Latest(i.Start, i.End),
	}
	if len(w.affected) > 0 {
		subject.namespace, subject.workload = w.affected[0].latest.Namespace, w.affected[0].latest.Service
	}
	// While it lasts, the links reach to its latest turn and not to the present.
	for _, d := range w.affected.outages() {
		subject.last = projection.Latest(subject.last, projection.Latest(d.From, d.To))
		for _, grade := range d.Grades {
			subject.last = projection.Latest(subject.last, grade.At)
		}
	}
	return subject
}

// onlyZone is empty unless all the episodes are of one zone.
func (w incidentWriter) onlyZone() string {
	ids := w.episodes()
	if len(ids) == 0 {
		return ""
	}
	zone := zoneOf(ids[0])
	if slices.ContainsFunc(ids, func(id string) bool { return zoneOf(id) != zone }) {
		return ""
	}
	return zone
}
