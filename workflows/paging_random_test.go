package workflows_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/pagerstandin"
	"github.com/nodefall/nodefall/internal/dev/simulate/churn"
	"github.com/nodefall/nodefall/internal/oncall"
)

// Facts arrive on whole seconds. On-call acts after them, and the checks come after that.
const (
	actsAfter   = 250 * time.Millisecond
	checksAfter = 500 * time.Millisecond
)

var endOfAlarm = regexp.MustCompile(`(is|are) back|(was|were) removed|False alarm`)

// randomShift is a random story, with somebody on call. PagerDuty has faults, and the webhook has none.
type randomShift struct {
	*pagedWorld
	random *rand.Rand
	// namespaces each have one service, and a group of their own.
	namespaces []string
	muted      map[string][]projection.Interval
	lastFaults []string
}

func TestPagesAgreeWithDipsAndSlackOnRandomStories(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 4 { // Each is two long stories.
		for name, longestDelay := range map[string]time.Duration{"on time": 0, "late": 8 * minute} {
			t.Run(fmt.Sprint("seed=", seed, " ", name), func(t *testing.T) {
				t.Parallel()
				s := newRandomShift(t, seed, longestDelay)
				s.scriptOnCall()
				s.scriptFaults()
				for at := checksAfter; at < churn.Length+longestDelay; at += 20 * second {
					s.at(at, s.checkLastingOutages)
				}
				s.playUntil(churn.Length + longestDelay + 12*minute)

				s.checkNothingWasSentUnderAMute()
				s.checkPagerDutyCaughtUp()
				s.checkWorkflowsClosed()
				if longestDelay == 0 {
					s.checkEachOutageWasPagedOnce()
				}
				if t.Failed() {
					t.Logf("webhook: %q\nPagerDuty: %q\nmuted: %v\nSlack:\n%s", alertsOf(s.webhook), alertsOf(s.pagerDuty), s.muted, strings.Join(s.notified(), "\n"))
				}
			})
		}
	}
}

func newRandomShift(t *testing.T, seed uint64, longestDelay time.Duration) *randomShift {
	s := &randomShift{random: rand.New(rand.NewPCG(seed, 2)), muted: map[string][]projection.Interval{}}
	story, err := churn.Play(start, func(_ string, n int) int { return s.random.IntN(n) })
	require.NoError(t, err)
	for _, service := range story.Services {
		s.namespaces = append(s.namespaces, service.Namespace)
	}
	s.pagedWorld = newPagedWorld(t, remindOften, func(settings *config.Settings) {
		settings.Mentions = nil
		for _, namespace := range s.namespaces {
			settings.Mentions = append(settings.Mentions, config.Mention{Namespaces: []string{namespace}, Group: groupOf(namespace)})
		}
	})
	s.Take()
	require.NoError(t, s.activities.Store.UpdateFeed(t.Context(), s.ID, func(f *projection.Feed) { f.Trust(story.Facts[0].At) }))
	for _, f := range story.Facts {
		at := f.At.Sub(start)
		// The world has no sweep of waiting VMs, so a Node must be known before its loss.
		if longestDelay > 0 && f.Kind != fact.NodeCreated {
			at = max(at, 0) + s.upTo(longestDelay)
		}
		s.arrive(f, (at + second - 1).Truncate(second))
	}
	s.pulses(churn.Length, churn.Length+longestDelay+12*minute)
	return s
}

func groupOf(namespace string) string {
	return "S0" + strings.ToUpper(strings.ReplaceAll(namespace, "-", ""))
}

func (s *randomShift) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.random.IntN(int(longest/second))) * second
}

// scriptOnCall gives each namespace mutes that do not overlap, some of them lifted early, and acknowledges now and then.
func (s *randomShift) scriptOnCall() {
	for _, namespace := range s.namespaces {
		for from := s.upTo(15*minute) + actsAfter; from < 20*minute; from += 6*minute + s.upTo(15*minute) {
			length := 10*second + s.upTo(5*minute)
			s.muted[namespace] = append(s.muted[namespace], projection.Interval{From: start.Add(from), To: start.Add(from + length)})
			if s.random.IntN(2) == 0 {
				s.mute(from, namespace+"/*", length)
				continue
			}
			s.mute(from, namespace+"/*", time.Hour)
			s.at(from+length, func() {
				_, err := s.desk().Unmute(s.Context(), namespace+"/*", "", "mina")
				assert.NoError(s, err)
			})
		}
	}
	for range s.random.IntN(5) {
		s.at(s.upTo(20*minute)+actsAfter+100*time.Millisecond, func() {
			for _, i := range s.incidents() {
				_, err := s.desk().Acknowledge(s.Context(), oncall.Target{Incident: i.ID}, "mina")
				assert.NoError(s, err)
			}
		})
	}
}

func (s *randomShift) scriptFaults() {
	faults := []pagerstandin.Fault{{}, {Taken: true}, {Status: 500}, {Status: 504, Taken: true}, {Status: 429}, {Status: 429, RetryAfter: minute}, {Status: 403}}
	for range s.random.IntN(4) {
		from, fault := s.upTo(20*minute)+750*time.Millisecond, faults[s.random.IntN(len(faults))]
		s.at(from, func() { s.pagerDuty.Break(fault) })
		s.at(from+second+s.upTo(5*minute), s.pagerDuty.Mend)
	}
}

// isMuted leaves out the start of a mute, for a margin, and the moment at which it ends.
func (s *randomShift) isMuted(service string, at time.Time, margin time.Duration) bool {
	namespace, _, _ := strings.Cut(service, "/")
	return slices.ContainsFunc(s.muted[namespace], func(mute projection.Interval) bool {
		return at.After(mute.From.Add(margin)) && at.Before(mute.To.Add(-time.Millisecond))
	})
}

func (s *randomShift) outages() []alarm.Status {
	return s.activities.Policy.StatusesAt(dip.Outages(s.dips()), projection.Forever)
}

func openAlerts(receiver *pagerstandin.Server) (services []string) {
	for _, alert := range receiver.Alerts() {
		if alert.Resolved.IsZero() {
			services = append(services, alert.Service)
		}
	}
	return services
}

// checkLastingOutages fails on a fault that two looks in a row find. On a busy machine one may come in the middle of a step.
func (s *randomShift) checkLastingOutages() {
	faults := s.faultsNow()
	for _, fault := range faults {
		assert.NotContains(s, s.lastFaults, fault, "at %s", s.env.Now().Sub(start))
	}
	s.lastFaults = faults
}

// faultsNow holds the webhook and Slack to the dips as they stand.
func (s *randomShift) faultsNow() (faults []string) {
	now, open := s.env.Now(), openAlerts(s.webhook)
	feed, err := s.activities.Store.Feed(s.Context(), s.ID)
	require.NoError(s, err)
	for _, outage := range s.outages() {
		if !outage.Open() {
			continue
		}
		isDue := outage.Sure && !s.isMuted(outage.Service, now, 0) && !feed.IsBehind(now, s.activities.Rules.PulseGap)
		if n := slices.Index(open, outage.Service); n >= 0 {
			open = slices.Delete(open, n, n+1)
		} else if isDue && !s.waitsToReopen(outage.Service) {
			faults = append(faults, outage.Service+" is not paged")
		}
		if isDue && !s.isAlarmed(outage.Group) {
			faults = append(faults, "Slack has not told of "+outage.Service)
		}
	}
	for _, service := range open {
		faults = append(faults, service+" has a page too many")
	}
	return faults
}

// waitsToReopen reports whether the service's outage was paged and resolved, and was found to last under a minute ago.
func (s *randomShift) waitsToReopen(service string) bool {
	logs, err := s.activities.Store.PagesSince(s.Context(), time.Time{})
	require.NoError(s, err)
	return slices.ContainsFunc(logs, func(log page.Log) bool {
		p := log.Lasting()
		return log.Receiver == "bot" && log.Service == service && p != nil && p.Reopened && s.env.Now().Sub(p.OpenedAt) <= page.ReopenWait
	})
}

// isAlarmed reports whether the last thing that a group heard was of an outage.
func (s *randomShift) isAlarmed(group string) bool {
	for _, post := range slices.Backward(s.notified()) {
		if groups, text, _ := strings.Cut(post, ": "); strings.Contains(groups, group) {
			return !endOfAlarm.MatchString(text)
		}
	}
	return false
}

func (s *randomShift) checkNothingWasSentUnderAMute() {
	const onItsWay = 10 * second
	for _, alert := range slices.Concat(s.webhook.Alerts(), s.pagerDuty.Alerts()) {
		assert.False(s, s.isMuted(alert.Service, alert.Opened, onItsWay), "%s was paged under a mute, at %s", alert.Service, alert.Opened.Sub(start))
	}
	for _, call := range s.slack.CallsTo(post) {
		for _, namespace := range s.namespaces {
			isMentioned := strings.Contains(call.Form.Get("text"), "^"+groupOf(namespace)+">")
			assert.False(s, isMentioned && s.isMuted(namespace, call.Time, onItsWay), "%s was mentioned under a mute, at %s", namespace, call.Time.Sub(start))
		}
	}
}

func (s *randomShift) checkPagerDutyCaughtUp() {
	assert.ElementsMatch(s, openAlerts(s.webhook), openAlerts(s.pagerDuty))
	keys := map[string]bool{}
	for _, alert := range s.pagerDuty.Alerts() {
		assert.False(s, keys[alert.Key], "%s was paged twice under one key", alert.Service)
		keys[alert.Key] = true
	}
	for _, p := range s.pages() {
		assert.False(s, p.State.Troubled() || p.State == page.Pending, "%+v", p)
	}
}

func (s *randomShift) checkWorkflowsClosed() {
	for _, i := range s.incidents() {
		if i.Withdrawn() || !i.End.IsZero() && s.env.Now().Sub(i.End) > s.activities.QuietPeriod+minute {
			assert.NotContains(s, s.server.running, i.ID)
		}
	}
}

func (s *randomShift) checkEachOutageWasPagedOnce() {
	unused := map[string]int{}
	for _, outage := range s.outages() {
		unused[outage.Service]++
	}
	for _, alert := range s.webhook.Alerts() {
		unused[alert.Service]--
		assert.GreaterOrEqual(s, unused[alert.Service], 0, "%s has more pages than outages", alert.Service)
	}
}
