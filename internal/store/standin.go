package store

import (
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// standIn fills a zero record from the key and the indexed fields of a damaged document, where a missing
// record would pass for a whole answer. It returns false for the others, which are read as missing.
func standIn[R any](doc document.Document, record *R, now time.Time) (ok bool) {
	switch r := any(record).(type) {
	case *projection.Pod:
		*r, ok = podStandIn(doc, now)
	case *projection.Node:
		r.Cluster, r.Name, ok = cutCluster(doc.Key)
		r.Unreadable = ok
	case *episode.Episode:
		*r, ok = episodeStandIn(doc)
	case *episodeStart:
		var e episode.Episode
		e, ok = episodeStandIn(doc)
		r.ID, r.Start = e.ID, e.Start
	case *storedLoss:
		*r, ok = lossStandIn(doc)
	case *storedDip:
		r.Tracking, ok = trackingOf(doc), true
	case *FollowedCluster:
		r.Active, ok = true, true // Too many wakes do no harm.
	case *FollowedFamily:
		*r, ok = followedStandIn(doc)
	}
	return ok
}

// cutCluster splits a key that begins with a cluster.
func cutCluster(key string) (cluster fact.Cluster, rest string, ok bool) {
	parts := strings.SplitN(key, "/", 4)
	if len(parts) < 4 {
		return fact.Cluster{}, "", false
	}
	return fact.Cluster{Project: parts[0], Location: parts[1], Name: parts[2]}, parts[3], true
}

// partsOf splits an indexed value into n parts, after its cluster's scope. Those that it lacks are empty.
func partsOf(value string, n int) []string {
	parts := make([]string, n)
	copy(parts, strings.SplitN(value, "/", n+1)[1:])
	return parts
}

func podStandIn(doc document.Document, now time.Time) (projection.Pod, bool) {
	cluster, uid, ok := cutCluster(doc.Key)
	if !ok || doc.Fields[document.Name] == "" {
		return projection.Pod{}, false
	}
	name := partsOf(doc.Fields[document.Name], 2)
	pod := projection.Pod{Cluster: cluster, Namespace: name[0], Name: name[1]}
	if doc.Collection == document.Pods {
		pod.UID = uid
	}
	workload := partsOf(doc.Fields[document.Workload], 3)
	life := projection.Life{
		Owner: fact.Owner{Kind: fact.OwnerKind(workload[1]), Name: workload[2], App: partsOf(doc.Fields[document.App], 2)[1]},
		Ended: doc.Until,
	}
	if node := partsOf(doc.Fields[document.Node], 1)[0]; !strings.HasPrefix(node, projection.Unbound) { // A shard may follow it.
		life.Node = node
	}
	return pod.StandIn(life, fact.Instant(now)), true
}

func episodeStandIn(doc document.Document) (episode.Episode, bool) {
	id, err := projection.ParseEpisodeID(doc.Key)
	if err != nil {
		return episode.Episode{}, false
	}
	e := episode.New(id, doc.Until.Sub(id.Start))
	e.Caveats = []episode.Caveat{episode.UnreadableRecord}
	return e, true
}

func lossStandIn(doc document.Document) (storedLoss, bool) {
	owner := doc.Fields[document.Scope]
	id, err := projection.ParseEpisodeID(owner)
	if err != nil {
		return storedLoss{}, false
	}
	return storedLoss{Episode: owner, Loss: episode.UnreadableLoss(strings.TrimPrefix(doc.Key, owner+"/"), episode.UnknownNode, id.Start)}, true
}

func trackingOf(doc document.Document) dip.Tracking {
	family := dip.Family(partsOf(doc.Fields[document.Workload], 1)[0])
	return dip.Tracking{ID: doc.Key, Family: family, Incident: doc.Fields[document.Name], Until: doc.Until}
}

func followedStandIn(doc document.Document) (FollowedFamily, bool) {
	cluster, family, ok := cutCluster(doc.Key)
	if !ok {
		return FollowedFamily{}, false
	}
	// A deadline that has passed has the family worked out again.
	return FollowedFamily{Cluster: cluster, Family: dip.Family(family), Until: doc.Until, Deadline: time.Unix(0, 0).UTC()}, true
}
