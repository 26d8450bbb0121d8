package store

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/reading"
	"github.com/nodefall/nodefall/internal/core/timeline"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/store/readcache"
)

var (
	longName    = strings.Repeat("n", 253)
	longLabel   = longName[:63]
	longTime    = time.Date(2026, 3, 3, 2, 10, 0, 123456789, time.UTC)
	longCluster = fact.Cluster{Project: longName[:30], Location: longName[:30], Name: longName}
)

// longest returns a value with every field set, each list one item long, and each name as long as Kubernetes allows.
func longest[V any]() (value V) {
	lengthen(reflect.ValueOf(&value).Elem(), "")
	return value
}

func lengthen(v reflect.Value, field string) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(longTime))
	case v.Type() == reflect.TypeFor[fact.Cluster]():
		v.Set(reflect.ValueOf(longCluster))
	case field == "Episode", field == "Incident":
		v.SetString(longEpisode(0))
	case v.Kind() == reflect.String && (field == "Namespace" || v.Type() != reflect.TypeFor[string]()):
		v.SetString(longLabel)
	case v.Kind() == reflect.String:
		v.SetString(longName)
	case v.CanInt():
		v.SetInt(math.MaxInt32)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		lengthen(v.Elem(), field)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		lengthen(v.Index(0), field)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() {
				lengthen(v.Field(i), f.Name)
			}
		}
	}
}

func many[V any](n int) []V { return slices.Repeat([]V{longest[V]()}, n) }

func minutesOn(n int) time.Time { return longTime.Add(time.Duration(n) * time.Minute) }

func longEpisode(n int) string {
	return projection.EpisodeID{Cluster: longCluster, Group: "pool-" + longLabel, Start: minutesOn(n)}.String()
}

func numbered(n int) string { return fmt.Sprintf("%s%05d", longName[5:], n) }

// The records whose bounds are at hand get more than they can keep. The others are filled to the bounds in docs/storage.md.
func TestTheLargestRecordOfEachCollectionFitsInFirestore(t *testing.T) {
	const document1MiB, keyAndFields = 1 << 20, 10_000
	feed := largestFeed()
	sizes := map[document.Collection]int{
		document.Pods: bulk.Of(largestPod()), document.UIDlessEvents: bulk.Of(longest[projection.Pod]()),
		document.Nodes: bulk.Of(largestNode()), document.Feeds: bulk.Of(feed), document.FollowedClusters: bulk.Of(largestFollowed(t, feed)),
		document.Episodes: bulk.Of(largestEpisode()), document.Losses: bulk.Of(largestLoss()),
		document.Dips: bulk.Of(largestDip()), document.Incidents: bulk.Of(largestIncident(t)),
		document.Outbox: bulk.Of(largestEntry()), document.Pages: bulk.Of(largestLog(t)),
		document.Mutes: bulk.Of(largestMutes(t)), document.Acknowledgements: bulk.Of(alarm.Acknowledgements{}.With(many[alarm.Acknowledgement](2000))),
		document.Readings:      bulk.Of(many[reading.Record](6)),
		document.TimelinePages: bulk.Of(timeline.Page{Entries: append(many[timeline.Entry](500), timeline.Entry{HeldBy: many[fact.Hold](256)})}),
		document.Timelines:     bulk.Of(largestHead()), document.Checkpoints: bulk.Of(largestCheckpoint()),
		document.Routes: bulk.Of(longest[Route]()), document.Revisions: bulk.Of(longest[storedRevision]()), document.Pace: bulk.Of(longest[outbox.Pace]()),
		document.OwedWakes: bulk.Of(longest[OwedWake]()), document.WaitingVMs: bulk.Of(longest[WaitingVM]()),
		document.FollowedFamilies: bulk.Of(longest[FollowedFamily]()), document.ChangeLogs: bulk.Of(readcache.Log{Latest: many[readcache.Change](500)}),
		document.DailyTotals: bulk.Of(largestDailyTotal()),
	}
	for _, collection := range document.Collections {
		assert.Positive(t, sizes[collection], "%s needs a largest record", collection)
		assert.Less(t, sizes[collection], document1MiB-keyAndFields, collection)
	}
}

func largestPod() (pod projection.Pod) {
	kinds := []fact.Kind{fact.PodCreated, fact.PodBound, fact.PodStatus, fact.PodSeen, fact.PodTerminating, fact.PodDeleted}
	f := longest[fact.Fact]()
	f.Node, f.Loss = nil, nil
	for i := range 1200 {
		described := *f.Pod
		described.Finished, described.Stop = i%4 == 0, ""
		described.Ready = []fact.Readiness{"", "", fact.NotReady, fact.Ready}[i%4]
		f.ID, f.At, f.Kind, f.Pod = fact.NewID(strconv.Itoa(i)), minutesOn(i), kinds[i/4%len(kinds)], &described
		pod.Add(f)
	}
	return pod
}

func largestNode() projection.Node {
	node, f := projection.Node{Cluster: longCluster, Name: longName}, longest[fact.Fact]()
	f.Kind, f.Pod, f.Loss.Drain.HeldBy = fact.NodeLost, nil, many[fact.Hold](10)
	for i := range 300 {
		loss := *f.Loss
		loss.ID, loss.At = numbered(i/2), minutesOn(i)
		f.ID, f.At, f.Loss = numbered(i), loss.At, &loss
		node.Add(f, time.Minute)
	}
	node.Compact()
	return node
}

func largestDailyTotal() DailyTotal {
	total := longest[DailyTotal]()
	total.Groups, total.Starts = many[fleet.GroupSeconds](2000), many[fleet.HourStarts](24)
	for i := range total.Groups {
		total.Groups[i].Pool = strings.Repeat("<", 253) // JSON takes six bytes for each.
		total.Groups[i].Seconds = [24]int64(many[int64](24))
	}
	for i := range total.Starts {
		total.Starts[i].Timed = map[int]int{}
		for seconds := 1; seconds < math.MaxInt32; seconds += 1 + seconds/200 {
			total.Starts[i].Timed[seconds] = 1000
		}
	}
	total.Compact()
	return total
}

func largestFeed() projection.Feed {
	feed := longest[projection.Feed]()
	feed.Pulses, feed.Bodiless, feed.DeclaredGaps = many[projection.Interval](5000), many[projection.Interval](5000), many[projection.Interval](5000)
	feed.Trusted = many[time.Time](5000)
	feed.Compact()
	return feed
}

func largestFollowed(t *testing.T, feed projection.Feed) FollowedCluster {
	followed := FollowedCluster{Cluster: longCluster, Coverage: feed.Coverage(time.Minute)}
	followed.SetWait("dips", longTime)
	for i := range maxWaits + 10 {
		followed.SetWait(longEpisode(i), minutesOn(i+1))
	}
	assert.Len(t, followed.Waits, maxWaits)
	assert.Contains(t, followed.Waits, "dips")
	assert.Contains(t, followed.Waits, longEpisode(maxWaits+9))
	return followed
}

func largestEpisode() episode.Episode {
	e := longest[episode.Episode]()
	e.Workloads = bulk.First(many[workload.Row](2000), episode.MaxVerdicts, bulk.Record)
	return withoutLosses(e)
}

func largestLoss() storedLoss {
	stored := longest[storedLoss]()
	stored.Loss.Pods = bulk.First(many[episode.Pod](2000), episode.MaxPodsPerLoss, bulk.Record)
	stored.Loss.Drain.HeldBy = many[fact.Hold](10)
	return stored
}

func largestDip() storedDip {
	d := longest[dip.Dip]()
	d.Workloads, d.Counts, d.Gaps = many[dip.Workload](100), many[dip.Count](300), many[dip.Gap](20)
	d.Hits, d.Replacements = many[dip.Hit](100), many[dip.Replacement](100)
	for i := range d.Replacements {
		d.Replacements[i].Held = many[dip.Hold](len(fact.Obstacles))
	}
	d.Episodes, d.Tracking.Shares = slices.Repeat([]string{longEpisode(0)}, 500), many[dip.Share](500)
	d.Tracking.Relapses, d.Tracking.Unsure = many[projection.Interval](20), many[projection.Interval](530)
	return storedDip{Dip: &d, Tracking: d.Tracking}
}

func largestIncident(t *testing.T) incident.Incident {
	outages := many[dip.Dip](2500)
	for i := range outages {
		outages[i].Service, outages[i].Episodes, outages[i].Tracking.Incident = numbered(i), []string{longEpisode(i)}, longEpisode(i)
	}
	i := incident.Regroup(outages, nil, time.Hour)[0].Incident
	assert.Equal(t, len(outages), len(i.Services)+i.ServicesOmitted)
	return i
}

// largestEntry has many groups notified again and again, each of many services.
func largestEntry() outbox.Entry {
	e := longest[outbox.Entry]()
	e.Post, e.Notices = outbox.Post{TS: "1"}, outbox.Notices{}
	content := outbox.Content{Text: strings.Repeat("x", 7000), Minimal: strings.Repeat("x", 7000), Blocks: many[outbox.Block](30)}
	var s alarm.Situation
	for i := range 1200 {
		subject := alarm.Subject{Service: longLabel + "/" + numbered(i), Kind: fact.OwnerKind(longLabel)}
		s.Outages = append(s.Outages, alarm.Status{Subject: subject, Group: fmt.Sprintf("S%010d", i%40), From: longTime, Relapse: longTime, Outage: dip.Down, Sure: true})
	}
	decision := alarm.Policy{}.Decide(s)
	decision.Told, e.Draft.Post = decision.ToldAfter, content
	for range 150 {
		e.Notify(decision, content)
		e.AttemptArrived(e.BeginAttempt(e.Notices.Pending.Kind, "C1", longTime, longTime), "1772503800.000100", longTime, longTime)
	}
	e.Notify(decision, content)
	return e
}

// largestLog is that of a receiver which takes triggers, and no resolve.
func largestLog(t *testing.T) page.Log {
	log := page.Log{LogID: longest[page.LogID]()}
	for i := range 600 {
		outage := alarm.Status{From: minutesOn(i), Outage: dip.Down, Sure: true, Receivers: []string{log.Receiver}}
		log.Update(page.Situation{Incident: longEpisode(i), Outages: []alarm.Status{outage}, Now: outage.From})
		opened := log.Lasting()
		require.NotNil(t, opened)
		opened.MutedBy, opened.AcknowledgedBy, opened.End, opened.To = longName, longName, page.Recovered, outage.From
		opened.Delivery = page.Delivery{TriggeredAt: longTime, RetryAt: longTime, LastError: longName, KeyDigest: longLabel}
	}
	assert.Len(t, log.Pages, 500)
	return log
}

func largestMutes(t *testing.T) alarm.Mutes {
	mute := longest[alarm.Mute]()
	mute.Until = minutesOn(1)
	var mutes alarm.Mutes
	for i := range 1000 {
		mute.Pattern = longLabel + "/" + numbered(i)
		if i < 750 {
			mutes = append(mutes, mute) // These would all be taken, and each check costs.
		} else if more, err := mutes.With(mute); err == nil {
			mutes = more
		} else {
			require.ErrorIs(t, err, alarm.ErrBadMute)
			break
		}
	}
	return mutes
}

// largestHead has a watcher that is restarted every second.
func largestHead() (head timeline.Head) {
	for i := range 1000 {
		head.Attend(numbered(i), longTime.Add(time.Duration(i)*time.Second))
	}
	return head
}

// largestCheckpoint has a Temporal that loses its state every ten minutes.
func largestCheckpoint() (c Checkpoint) {
	for i := range 1100 {
		c.NoteVisit(fact.NewID(strconv.Itoa(i)), minutesOn(10*i))
	}
	return c
}
