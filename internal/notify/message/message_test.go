package message_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

const s = time.Second

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "200"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// fleet makes a cluster of Nodes in one zone, each with a DaemonSet's Pod, and a spare in another.
func fleet(nodes int) (c *simulate.Cluster, lost []*simulate.Node, spare *simulate.Node) {
	c = simulate.New("prod", time.Date(2026, 3, 3, 2, 13, 11, 0, time.UTC))
	agent := c.Workload(fact.DaemonSet, "kube-system", "fluentbit-gke")
	for n := range nodes {
		lost = append(lost, c.Node(fmt.Sprintf("gke-prod-spot-1a2b3c4d-%04d", n), "a", -200*s))
		agent.Run(lost[n], -190*s)
	}
	return c, lost, c.Node("gke-prod-standard-5e6f7a8b-t2w5", "b", -200*s)
}

// episodeOf plays a story on a fleet, after a snapshot if it is to be trusted.
func episodeOf(t *testing.T, c *simulate.Cluster, trusted bool, story func()) episode.Episode {
	input := replay.Input{Paths: []string{"-"}, Warnings: io.Discard}
	if trusted {
		input.Snapshot, input.SnapshotAt = filepath.Join(t.TempDir(), "snapshot.json"), c.Origin.Add(-100*s)
		require.NoError(t, os.WriteFile(input.Snapshot, c.Snapshot(), 0o600))
	}
	story()
	input.Stdin = bytes.NewReader(bytes.Join(c.Take(), []byte("\n")))
	export, err := replay.Load(t.Context(), config.Defaults().ReplayOptions(), input)
	require.NoError(t, err)
	episodes, err := export.Episodes(t.Context())
	require.NoError(t, err)
	return episodes[0]
}

func harmless(t *testing.T) episode.Episode {
	c, lost, spare := fleet(2)
	web, search := c.Workload(fact.Deployment, "shop", "web"), c.Workload(fact.Deployment, "search", "query")
	for n := range 40 {
		web.Run(map[bool]*simulate.Node{true: lost[n%2], false: spare}[n < 7], -190*s)
		search.Run(map[bool]*simulate.Node{true: lost[n%2], false: spare}[n < 5], -190*s)
	}
	return episodeOf(t, c, true, func() {
		lost[0].Preempt(0)
		lost[1].Preempt(4 * s)
		for range 7 {
			web.Run(spare, 10*s)
			search.Run(spare, 7*s)
		}
		c.Pulses(0, 70*s)
	})
}

func severe(t *testing.T) episode.Episode {
	c, lost, spare := fleet(1)
	api, spot, floor := c.Workload(fact.Deployment, "payments", "api"), c.Workload(fact.Deployment, "shop", "web-spot"), c.Workload(fact.Deployment, "shop", "web-floor")
	spot.App, floor.App = "web", "web"
	for range 2 {
		api.Run(lost[0], -190*s)
		spot.Run(lost[0], -190*s)
		spot.Run(spare, -190*s)
		floor.Run(spare, -190*s)
	}
	c.Workload("Job", "batch", "export").Run(lost[0], -190*s)
	return episodeOf(t, c, true, func() { lost[0].Preempt(0) })
}

func unknown(t *testing.T) episode.Episode {
	c, lost, _ := fleet(2)
	c.Take()
	return episodeOf(t, c, false, func() {
		c.Workload(fact.StatefulSet, "data", "cache").Run(lost[0], -50*s)
		c.Workload("Job", "batch", "export").Run(lost[1], -50*s).Complete(-20 * s)
		lost[0].Preempt(0)
		lost[1].Preempt(s)
	})
}

func storm(t *testing.T) episode.Episode {
	c, lost, spare := fleet(100)
	for n := range 40 {
		service := c.Workload(fact.Deployment, fmt.Sprint("team-", n%7), fmt.Sprint("service-", n))
		for p := range 20 {
			service.Run(map[bool]*simulate.Node{true: spare, false: lost[(n*20+p)%100]}[p < n/3], -190*s)
		}
	}
	return episodeOf(t, c, true, func() {
		for n, node := range lost {
			node.Preempt(time.Duration(n) * s / 2)
		}
		c.Pulses(0, 400*s)
	})
}

func settings(language string) *config.Settings {
	settings := config.Defaults()
	settings.Language, settings.PriorityNamespaces = language, []string{"payments", "team-5"}
	settings.Mentions = []config.Mention{{Namespaces: []string{"payments"}, Group: "S0PAYMENTS"}, {Namespaces: []string{"*"}, Group: "here"}}
	settings.Links.Runbook = "https://wiki.example.com/{namespace}/{workload}?from={from-ms}&episode={id}"
	return settings
}

func TestGoldenMessages(t *testing.T) {
	for name, e := range map[string]episode.Episode{"harmless": harmless(t), "severe": severe(t), "unknown": unknown(t), "storm": storm(t)} {
		for _, language := range []string{"en", "ko"} {
			draft := draftOf(settings(language), e, "")
			got := "[notification]\n" + draft.Post.Text + "\n"
			for _, block := range draft.Post.Blocks {
				got += map[bool]string{true: "[context]\n", false: "[section]\n"}[block.Small] + block.Text + "\n"
			}
			if draft.Alarm != alarm.None {
				got += "[reply: " + string(draft.Alarm) + "]\n" + draft.Reply.Blocks[0].Text + "\n"
			}
			path := filepath.Join("testdata", name+"."+language+".golden")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(want), got, path)
		}
	}
}

func TestNoPodsIsNeverSaidOfWhatIsNotKnown(t *testing.T) {
	e := severe(t)
	e.Workloads, e.Losses[0].Pods, e.Losses[0].UserPods, e.Losses[0].SystemPods = nil, nil, 0, 0
	for impact, want := range map[episode.Impact]string{
		episode.Pending:     "prod: 1 Node lost, Pods not known yet",
		episode.Provisional: "prod: 1 Node lost, no Pods hit so far",
		episode.Settled:     "prod: 1 Node lost, no Pods hit",
		episode.Unknown:     "prod: 1 Node lost, Pods unknown",
	} {
		e.Losses[0].Impact = impact
		assert.Equal(t, want, config.Defaults().Renderer().Headline(e))
	}
}

func TestTheOmittedCountIncludesPodsThatWereNotStored(t *testing.T) {
	e := harmless(t)
	e.Losses[0].UserPods += 500
	assert.Contains(t, config.Defaults().Renderer().Text(e), "and 502 more user Pods")
}

func TestNobodyIsNotifiedOnIncompleteCounts(t *testing.T) {
	e := severe(t)
	e.Workloads[0].Complete = false
	draft := draftOf(settings("en"), e, "")
	assert.Equal(t, "prod: payments/api lost 2 of 2 known Pods, none back yet", draft.Post.Text)
	assert.Equal(t, alarm.None, draft.Alarm)
	assert.NotContains(t, fmt.Sprint(draft), "subteam")
}

func TestAnEpisodeLinksToTheOneThatItContinues(t *testing.T) {
	e := harmless(t)
	e.Continues = e.PreviousID()
	blocks := draftOf(config.Defaults(), e, "https://slack.com/archives/C1/p1").Post.Blocks
	assert.Regexp(t, `continues <https://slack.com/archives/C1/p1\|\w{10}>`, blocks[len(blocks)-1].Text)
	assert.True(t, strings.HasSuffix(e.Continues, "/20260303T0200Z"))
}

// ours matches the markup that a message may hold: dates, the Logs link and the configured mentions.
var ours = regexp.MustCompile(`<!date\^[^<>]*>|<https://(console\.cloud\.google|wiki\.example)\.com/[^<>|]*\|[^<>]*>|<!subteam\^S0PAYMENTS>|<!here>`)

func TestAnyNamesStayTextAndFitSlack(t *testing.T) {
	original := storm(t)
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]string{"a", "<!channel>", "&", "한", "`<@U1>*", "%s"}).Draw(t, "unit")
		name := strings.Repeat(unit, rapid.IntRange(1, 253/len(unit)).Draw(t, "length"))
		e := original
		e.Cluster, e.Zone, e.Project = name, name, name
		e.Losses, e.Workloads = slices.Clone(e.Losses), slices.Clone(e.Workloads)
		for i := range e.Losses {
			loss := &e.Losses[i]
			loss.Node, loss.Pods = name, slices.Clone(loss.Pods)
			loss.Drain = &fact.Drain{HeldBy: []fact.Hold{{Kind: fact.HoldDisruptionBudget, Namespace: name, Pod: name, Name: name}}}
			for p := range loss.Pods {
				loss.Pods[p].Namespace, loss.Pods[p].Name = name, name
			}
		}
		for i := range e.Workloads {
			e.Workloads[i].Namespace, e.Workloads[i].Name = name, name
		}
		draft := draftOf(settings(rapid.SampledFrom([]string{"en", "ko"}).Draw(t, "language")), e, "")
		for _, content := range []outbox.Content{draft.Post, draft.Reply} {
			texts, size := []string{content.Text, content.Minimal}, 0
			for _, block := range content.Blocks {
				texts, size = append(texts, block.Text), size+len(block.Text)
			}
			require.LessOrEqual(t, size, 8000)
			for _, text := range texts {
				require.LessOrEqual(t, len(text), 3000)
				require.NotContains(t, ours.ReplaceAllString(text, ""), "<")
				require.NotContains(t, text, "%!")
			}
		}
	})
}

func TestPodsThatWereNotReadyAreNotCalledReplacements(t *testing.T) {
	c, lost, _ := fleet(1)
	e := episodeOf(t, c, true, func() {
		api := c.Workload(fact.Deployment, "shop", "api")
		api.Run(lost[0], -time.Minute)
		api.Create(-10*time.Second).Bind(lost[0], -10*time.Second)
		lost[0].Preempt(0)
	})
	assert.Equal(t, "prod: shop/api lost 2 Pods (it had 1 Pod ready), none back yet", settings("en").Renderer().Headline(e))
}

func draftOf(settings *config.Settings, e episode.Episode, previousURL string) outbox.Draft {
	return settings.Renderer().Draft(e, settings.AlarmPolicy().Decide(e), previousURL)
}
