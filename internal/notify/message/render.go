package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// namedPods is how many user Pods a message names, however short of room it is.
const namedPods = 10

// layout is how much a message shows.
type layout struct {
	nodes, workloads int
	nameLength       int
	links            bool
}

// layouts are tried in turn until the message fits. The last fits whatever the names hold.
var layouts = []layout{
	{nodes: 10, workloads: 4, nameLength: 320, links: true},
	{nodes: 3, workloads: 2, nameLength: 320, links: true},
	{nodes: 3, workloads: 2, nameLength: 120, links: true},
	{nodes: 2, workloads: 1, nameLength: 20},
}

// Renderer words episodes and notices. What to say, and to whom, is decided before.
type Renderer struct {
	Language string
	// PriorityNamespaces have their Pods named first.
	PriorityNamespaces []string
	Links              Links
}

// Draft words an episode for Slack.
func (r Renderer) Draft(e episode.Episode, related Related) outbox.Draft {
	var draft outbox.Draft
	for _, l := range layouts {
		w := r.writer(e, mrkdwn{}, l)
		w.previousURL = related.PreviousURL
		if draft.Post = w.post("", w.footer()); fits(draft.Post) {
			break
		}
	}
	return draft
}

// Text words an episode for a terminal, as on-call would see it.
func (r Renderer) Text(e episode.Episode) string {
	var text strings.Builder
	for i, block := range r.writer(e, plain{}, layouts[0]).post("", nil).Blocks {
		if i > 0 {
			block.Text = "   " + block.Text
		}
		text.WriteString(strings.ReplaceAll(block.Text, "\n", "\n   ") + "\n")
	}
	return text.String()
}

// Headline is the message's first line, as plain text.
func (r Renderer) Headline(e episode.Episode) string {
	return r.writer(e, plain{}, layouts[0]).headline()
}

// writer words one episode in one markup and layout.
type writer struct {
	markup
	layout
	say         *phrasebook
	renderer    Renderer
	episode     episode.Episode
	previousURL string
}

func (r Renderer) writer(e episode.Episode, m markup, l layout) writer {
	return writer{markup: m, layout: l, say: phrasebookFor(r.Language), renderer: r, episode: e}
}

func (w writer) post(mentions string, footer []string) outbox.Content {
	// A harmless episode keeps its details in small print.
	calm := !w.episode.Severe()
	c := content{Text: w.headline()}
	c.add(false, "\n", slices.Concat([]string{strings.TrimSpace(w.icon() + " " + w.bold(c.Text) + " " + mentions)}, w.verdicts(calm))...)
	c.add(calm, "\n", slices.Concat([]string{w.summary()}, w.drainLines())...)
	c.add(w.episode.Impact() != episode.Unknown, "\n", w.uncertainties()...)
	c.add(calm, "\n", w.nodeLines()...)
	c.add(calm, " ", w.podNames()...)
	c.add(true, "\n", w.fixes()...)
	c.add(true, " · ", footer...)
	c.Minimal = strings.TrimSpace(mentions+" "+c.Text) + "\n" + w.summary()
	return outbox.Content(c)
}

func (w writer) icon() string {
	e := w.episode
	switch {
	case slices.ContainsFunc(e.Workloads, func(r workload.Row) bool { return r.Severe() && r.Outstanding() }):
		return "🔴"
	case e.Severe():
		return "🟠"
	case e.Impact().MayUndercount():
		return "❔"
	case e.Outstanding():
		return "🔵"
	}
	return "🟢"
}

// headline leads with the worst workload, unless only the platform's own Pods were hit.
func (w writer) headline() string {
	e, say := w.episode, w.say
	cluster := w.text(w.clip(e.Cluster)) + ": "
	if w.leadsWithWorkload() {
		return cluster + w.sentence(e.Workloads[0], w.text)
	}
	if !slices.ContainsFunc(e.Losses, func(l episode.Loss) bool { return !l.Abandoned() }) {
		return cluster + fmt.Sprintf(say.calledOff, say.nodes(len(e.Losses))) + ", " + w.podsHit()
	}
	return cluster + fmt.Sprintf(say.nodesLost, say.nodes(w.lostNodes())) + ", " + w.podsHit()
}

func (w writer) leadsWithWorkload() bool {
	return len(w.episode.Workloads) > 0 && w.episode.Workloads[0].Class == workload.User
}

func (w writer) lostNodes() int {
	n := 0
	for i := range w.episode.Losses {
		if !w.episode.Losses[i].Abandoned() {
			n++
		}
	}
	return n
}

func (w writer) podsHit() string {
	user, system := w.episode.PodCounts()
	return w.qualify(w.episode.Impact(), user+system, fmt.Sprintf(w.say.podsHit, w.atLeast(w.episode.Impact(), w.say.pods(user+system))))
}

// qualify keeps a count that may be short from passing for a whole one, and unknown from passing for none.
func (w writer) qualify(impact episode.Impact, n int, count string) string {
	switch {
	case n == 0 && impact == episode.Pending:
		return w.say.podsPending
	case n == 0 && impact == episode.Unknown:
		return w.say.podsUnknown
	case n == 0:
		count = w.say.noPods
	}
	if impact == episode.Provisional {
		return fmt.Sprintf(w.say.soFar, count)
	}
	return count
}

func (w writer) atLeast(impact episode.Impact, count string) string {
	if impact.MayUndercount() {
		return fmt.Sprintf(w.say.atLeast, count)
	}
	return count
}

func (w writer) split(impact episode.Impact, user, system int) string {
	if impact.MayUndercount() {
		return fmt.Sprintf(w.say.splitKnown, user, system)
	}
	return fmt.Sprintf(w.say.split, user, system)
}

// summary gives state, cause, size, place and time.
func (w writer) summary() string {
	e, say := w.episode, w.say
	var causes []string
	for i := range e.Losses {
		cause := say.causes[e.Losses[i].Cause]
		if e.Losses[i].Inferred {
			cause += say.inferred
		}
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	size := say.nodes(max(w.lostNodes(), 1)) + ", " + w.podsHit()
	if user, system := e.PodCounts(); user+system > 0 {
		size += " (" + w.split(e.Impact(), user, system) + ")"
	}
	place := w.text(w.clip(e.Zone))
	if e.Voluntary() {
		place = fmt.Sprintf(say.pool, w.text(w.clip(e.Pool)))
	}
	first, last := e.Losses[0].At, e.Losses[len(e.Losses)-1].At
	when := w.dateTime(first)
	if last.Unix() != first.Unix() {
		when += " – " + w.clock(last)
	}
	return w.bold(strings.Join(causes, ", ")) + " · " + size + "\n" + strings.Join([]string{say.impacts[e.Impact()], place, when}, " · ")
}

// uncertainties says what is not known.
func (w writer) uncertainties() []string {
	e, say := w.episode, w.say
	var lines []string
	for _, gap := range []projection.CoverageGap{episode.NoCluster, projection.FeedGap, projection.NotBootstrapped, episode.NotWatching, episode.Expired} {
		n := 0
		for i := range e.Losses {
			if e.Losses[i].CoverageGap == gap {
				n++
			}
		}
		if n > 0 {
			lines = append(lines, fmt.Sprintf(say.coverageGaps[gap], say.nodes(n)))
		}
	}
	if n := e.Count(episode.Pending); n > 0 {
		lines = append(lines, fmt.Sprintf(say.pending, say.nodes(n)))
	} else if e.Count(episode.Provisional) > 0 {
		lines = append(lines, say.provisional)
	}
	for _, caveat := range e.Caveats {
		lines = append(lines, say.caveats[caveat])
	}
	if slices.ContainsFunc(e.Workloads, func(r workload.Row) bool { return r.UserService() && !r.Complete }) {
		lines = append(lines, say.incomplete)
	}
	return lines
}

// clip shortens a name in the middle, since generated names differ at the end.
func (w writer) clip(name string) string {
	runes := []rune(name)
	if len(runes) <= w.nameLength {
		return name
	}
	return string(runes[:w.nameLength/2]) + "…" + string(runes[len(runes)-w.nameLength/2+1:])
}

func (w writer) name(name string) string { return w.code(w.clip(name)) }
