package message_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// ours matches the markup that a message may hold: dates, links and the configured mentions.
var ours = regexp.MustCompile(`<!date\^[^<>]*>|<https://\w+\.example\.com/[^<>|]*\|[^<>]*>|<!subteam\^S\d+>`)

func requireFitsSlack(t *testing.T, c outbox.Content) {
	t.Helper()
	encoded, err := json.Marshal(c.Blocks)
	require.NoError(t, err)
	require.LessOrEqual(t, len(encoded), 7000)
	texts := []string{c.Text, c.Minimal}
	for _, block := range c.Blocks {
		texts = append(texts, block.Text)
	}
	for _, text := range texts {
		require.NotEmpty(t, text)
		require.LessOrEqual(t, len(text), 3000)
		require.NotContains(t, ours.ReplaceAllString(text, ""), "<")
		require.NotContains(t, text, "%!")
	}
}

func forAwkwardNames(t *testing.T, check func(t *testing.T, r message.Renderer, name string)) {
	for _, unit := range []string{"a", "<!channel>", "&", "한", "`<@U1>*", "%s"} {
		for _, length := range []int{10, 60, 253} {
			for _, language := range []string{"en", "ko"} {
				t.Run(fmt.Sprint(unit, " ", length, " ", language), func(t *testing.T) {
					check(t, configured(language), strings.Repeat(unit, length/len(unit)))
				})
			}
		}
	}
}

func fortyGroups() (groups []string) {
	for n := range 40 {
		groups = append(groups, fmt.Sprintf("S%010d", n))
	}
	return groups
}

func TestAnEpisodesNamesStayTextAndFitSlack(t *testing.T) {
	forAwkwardNames(t, func(t *testing.T, r message.Renderer, name string) {
		e := stormEpisode()
		e.Cluster, e.Zone, e.Project = name, name, name
		for i := range e.Losses {
			loss := &e.Losses[i]
			loss.Node = name + strconv.Itoa(i%20)
			loss.Drain = &fact.Drain{HeldBy: []fact.Hold{{Kind: fact.HoldDisruptionBudget, Namespace: name, Pod: name, Name: name}}}
			for p := range loss.Pods {
				loss.Pods[p].Namespace, loss.Pods[p].Name = name, name
			}
		}
		for i := range e.Workloads {
			row := &e.Workloads[i]
			row.Namespace, row.Name = name, name
			if row.Service != nil {
				row.ServiceName, row.SharedNode, row.Stuck = name+strconv.Itoa(i), name, fact.Obstacles
			}
		}
		requireFitsSlack(t, r.Draft(e, message.Related{Incidents: make([]message.IncidentLink, 50)}).Post)
	})
}

func TestAnIncidentsNamesStayTextAndFitSlack(t *testing.T) {
	doubts := []projection.CoverageGap{"", projection.FeedGap, projection.NotBootstrapped, dip.FeedStalled, dip.NoPodCreates, dip.NeedsRefresh, dip.TooManyFlaps, dip.MayHaveRestarted, projection.Unreadable}
	forAwkwardNames(t, func(t *testing.T, r message.Renderer, name string) {
		news := stormIncident(300, func(n int) string { return name + "/" + name + strconv.Itoa(n) })
		news.Incident.Cluster, news.FeedBehindAt = name, at(500)
		for n := range news.Outages {
			d := &news.Outages[n]
			d.Stuck, d.StuckNow, d.SharedNode = fact.Obstacles, fact.Obstacles, name
			d.SchedulingCauses = []fact.SchedulingCause{fact.NoRoom, fact.SelectorOrAffinity, fact.Taint, fact.VolumeZone}
			d.Advice = []advice.Name{advice.AllOnSpot, advice.SharedNode, advice.SingleReplica}
			d.Doubt, d.Gaps = doubts[n%len(doubts)], []dip.Gap{{From: at(n), To: at(n + 9000)}}
			d.Complete = d.Doubt == ""
			d.Episodes = []string{projection.EpisodeID{Cluster: prod, Group: name, Start: at(n * 600)}.String()}
			if n%30 == 1 {
				acknowledgement := alarm.Acknowledgement{Subject: alarm.SubjectOf(d), From: d.From, Outage: d.Outage, By: name, At: at(n)}
				news.Response.Acknowledgements = append(news.Response.Acknowledgements, acknowledgement)
				news.Response.Mutes = append(news.Response.Mutes, alarm.Mute{Pattern: alarm.PatternFor(d.QualifiedName()), By: name, Until: at(n)})
			}
		}
		requireFitsSlack(t, r.Incident(news, fortyGroups()))
		for _, reason := range []alarm.Reason{alarm.Affected, alarm.AllClear, alarm.FalseAlarm} {
			n := alarm.Notification{Reason: reason, Groups: fortyGroups(), Services: news.Incident.Services[:50], ServicesOmitted: 250}
			requireFitsSlack(t, r.Reply(news, n))
		}
	})
}

func TestAStormCountsExactlyWhatItLeavesOut(t *testing.T) {
	for _, services := range []int{300, 3000} {
		news := stormIncident(services, func(n int) string { return fmt.Sprintf("%s/%0253d", strings.Repeat("n", 63), n) })
		c := configured("en").Incident(news, fortyGroups())
		requireFitsSlack(t, c)
		text := transcript(c)
		named := 1 + strings.Count(text, "• `")
		assert.Contains(t, c.Text, fmt.Sprintf("; %d more services are out", services*9/10-1))
		assert.Contains(t, text, fmt.Sprintf("• and %d more services (%d no longer out)", services-named, services/10))
		assert.Contains(t, text, fmt.Sprintf("and %d more episodes", 200-strings.Count(text, "("+zone+")")))
		assert.Equal(t, 40, strings.Count(c.Blocks[0].Text, "<!subteam^"))
	}
}
