package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// causeLine says why the Nodes were lost, and links to the episodes.
func (w incidentWriter) causeLine() string {
	var causes []fact.Cause
	for _, d := range w.affected.outages() {
		for _, cause := range d.Causes {
			if !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	if len(causes) == 0 {
		causes = append(causes, fact.UnknownCause)
	}
	return join(" · ", w.bold(w.text(listWords(w.say.causes, causes))), w.episodeList())
}

func (w incidentWriter) episodeList() string {
	ids := w.episodes()
	if len(ids) == 0 {
		return ""
	}
	format := w.say.incident.seeEpisodes
	if len(ids) == 1 {
		format = w.say.incident.seeEpisode
	}
	var references []string
	for _, id := range ids[:min(len(ids), w.related)] {
		references = append(references, join(" ", w.reference(projection.ShortID(id), w.news.Permalinks[id]), w.placeOf(id)))
	}
	list := join(" ", strings.Join(references, ", "), w.andMore(w.say.incident.moreEpisodes, len(ids)-w.related))
	return fmt.Sprintf(format, list)
}

// episodes lists those of the worst service first.
func (w incidentWriter) episodes() (ids []string) {
	seen := map[string]bool{}
	for _, d := range w.affected.outages() {
		for _, id := range d.Episodes {
			if !seen[id] {
				seen[id] = true
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (w incidentWriter) placeOf(episodeID string) string {
	if zone := zoneOf(episodeID); zone != "" {
		return "(" + w.bareName(zone) + ")"
	}
	id, _ := projection.ParseEpisodeID(episodeID) // One that cannot be read has no pool.
	if pool, voluntary := id.Pool(); voluntary && pool != fact.Absent {
		return "(" + fmt.Sprintf(w.say.pool, w.bareName(pool)) + ")"
	}
	return ""
}

// zoneOf is empty for the episode of a Node pool, and when the zone is not known.
func zoneOf(episodeID string) string {
	id, err := projection.ParseEpisodeID(episodeID)
	if _, voluntary := id.Pool(); err != nil || voluntary || id.Group == fact.Absent {
		return ""
	}
	return id.Group
}

// advice says what to change, once for each rule. Incomplete counts are no ground for it.
func (w incidentWriter) advice() []string {
	var sharedNode string
	var rules []advice.Name
	concerned := map[advice.Name][]string{}
	for _, service := range w.affected {
		d := service.latest
		if !d.Complete {
			continue
		}
		if sharedNode == "" {
			sharedNode = w.sharedNodeLine(service.name(), d.SharedNode, d.Outage)
		}
		for _, rule := range d.Advice {
			if concerned[rule] == nil {
				rules = append(rules, rule)
			}
			concerned[rule] = append(concerned[rule], service.name())
		}
	}
	lines := []string{sharedNode}
	for _, rule := range rules {
		names := concerned[rule]
		lines = append(lines, w.adviceLine(rule, w.firstOf(w.name(names[0]), len(names))))
	}
	return lines
}
