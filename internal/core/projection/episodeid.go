package projection

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	bucketLayout = "20060102T1504Z"
	poolPrefix   = "pool-"
	shortLength  = 10
)

// EpisodeID identifies an episode and its workflow.
type EpisodeID struct {
	Cluster fact.Cluster
	// Group is a zone or, for voluntary losses, pool-NAME.
	Group string
	Start time.Time
}

// EpisodeOf names the episode that a loss falls in. Voluntary losses group by
// Node pool because one decision spans zones.
func EpisodeOf(cluster fact.Cluster, loss fact.Loss, bucket time.Duration) EpisodeID {
	group := cmp.Or(loss.Zone, fact.Absent)
	if loss.Voluntary {
		group = poolPrefix + cmp.Or(loss.Pool, fact.Absent)
	}
	return EpisodeID{Cluster: cluster, Group: strings.ReplaceAll(group, "/", "-"), Start: loss.At.Truncate(bucket)}
}

// ParseEpisodeID reads the form that String writes.
func ParseEpisodeID(s string) (EpisodeID, error) {
	if parts := strings.Split(s, "/"); len(parts) == 5 {
		cluster, clusterErr := fact.ParseCluster(strings.Join(parts[:3], "/"))
		start, startErr := time.Parse(bucketLayout, parts[4])
		if clusterErr == nil && startErr == nil {
			return EpisodeID{Cluster: cluster, Group: parts[3], Start: start}, nil
		}
	}
	return EpisodeID{}, fmt.Errorf("%q is not an episode ID such as project/location/cluster/zone/20260303T0210Z", s)
}

func (id EpisodeID) String() string {
	return id.Cluster.String() + "/" + id.Group + "/" + id.Start.Format(bucketLayout)
}

// Pool returns the Node pool of a voluntary episode.
func (id EpisodeID) Pool() (string, bool) { return strings.CutPrefix(id.Group, poolPrefix) }

// ShortID is the form of an ID that is shown in Slack.
func ShortID(id string) string { return fact.NewID(id)[:shortLength] }
