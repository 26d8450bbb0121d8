package replay

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// logs holds the kind of log that each cluster's first entry came from.
type logs map[fact.Cluster]blindspot.Log

func (l logs) note(cluster fact.Cluster, upstream bool) {
	if _, known := l[cluster]; known {
		return
	}
	l[cluster] = blindspot.CloudLogging
	if upstream {
		l[cluster] = blindspot.AuditLog
	}
}

// LogOf says what kind of log a cluster's entries came from.
func (x *Export) LogOf(cluster fact.Cluster) blindspot.Log { return x.logs[cluster] }

func (x *Export) findBlindSpots(feeds []projection.Feed) []blindspot.Spot {
	spots := []blindspot.Spot{}
	for _, feed := range feeds {
		if x.options.Router.Ours(feed.Cluster) {
			spots = append(spots, blindspot.Find(feed, x.logs[feed.Cluster], time.Time{})...)
		}
	}
	return spots
}

func (r *Result) writeBlindSpots(text *strings.Builder) {
	for _, spot := range r.BlindSpots {
		fmt.Fprintf(text, "Blind spot:  %s\n", strings.Join(spot.Sentences(), "\n  "))
	}
}
