package message

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// A link shows this much before the first loss and after the last.
const (
	linkLead  = 2 * time.Minute
	linkTrail = 10 * time.Minute
)

// Links holds the templates of the links under a message.
type Links struct {
	Logs, Temporal, Dashboard, Runbook string
}

// footer holds the links and the short ID.
func (w writer) footer() []string {
	var parts []string
	if w.links {
		links := w.renderer.Links
		parts = append(parts,
			w.fill(links.Logs, w.say.logs), w.fill(links.Temporal, w.say.workflow),
			w.fill(links.Dashboard, w.say.dashboard), w.fill(links.Runbook, w.say.runbook))
	}
	if w.episode.Continues != "" {
		previous := projection.ShortID(w.episode.Continues)
		if w.previousURL != "" {
			previous = w.link(w.previousURL, previous)
		}
		parts = append(parts, fmt.Sprintf(w.say.continues, previous))
	}
	return append(parts, w.code(w.episode.ShortID))
}

// fill makes a link from a template, or nothing if it needs a project that the cluster lacks.
func (w writer) fill(template, label string) string {
	e := w.episode
	if template == "" || e.Project == fact.Absent && strings.Contains(template, "{project}") {
		return ""
	}
	from, to := e.Losses[0].At.Add(-linkLead), e.Losses[len(e.Losses)-1].At.Add(linkTrail)
	var namespace, name string
	if len(e.Workloads) > 0 {
		namespace, name = e.Workloads[0].Namespace, e.Workloads[0].Name
	}
	query := fmt.Sprintf(`resource.labels.cluster_name=%q OR (log_id("cloudaudit.googleapis.com/system_event") resource.labels.zone=%q)`, e.Cluster, e.Losses[0].Zone)
	for field, value := range map[string]string{
		"id": e.ID, "short-id": e.ShortID, "project": e.Project, "location": e.Location, "cluster": e.Cluster,
		"zone": e.Losses[0].Zone, "namespace": namespace, "workload": name, "query": query,
		"from": from.Format(time.RFC3339), "from-ms": strconv.FormatInt(from.UnixMilli(), 10),
		"to": to.Format(time.RFC3339), "to-ms": strconv.FormatInt(to.UnixMilli(), 10),
	} {
		// Escaped values hold no braces, so the order of replacement cannot matter.
		template = strings.ReplaceAll(template, "{"+field+"}", strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
	}
	return w.link(template, label)
}
