package projection

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// ErrWhichCluster means that --cluster is missing, or does not name one cluster.
var ErrWhichCluster = errors.New("say which cluster with --cluster")

// PickCluster returns the one known cluster that a name stands for. An empty name stands
// for the only cluster, and one that matches none for a cluster not yet heard of.
func PickCluster(feeds []Feed, name string) (fact.Cluster, error) {
	wanted := fact.Cluster{Project: fact.Absent, Location: fact.Absent, Name: fact.Absent}
	if name != "" {
		var err error
		if wanted, err = fact.ParseCluster(name); err != nil {
			return wanted, err
		}
	}
	var matches []string
	match := wanted
	for _, feed := range feeds {
		if feed.Cluster == wanted {
			return wanted, nil
		}
		if feed.Cluster.Matches(wanted) {
			match, matches = feed.Cluster, append(matches, feed.Cluster.String())
		}
	}
	switch {
	case len(matches) > 1:
		return match, fmt.Errorf("%w: one of %s", ErrWhichCluster, strings.Join(matches, ", "))
	case len(matches) == 0 && name == "":
		return match, fmt.Errorf("%w: NAME or PROJECT/LOCATION/NAME", ErrWhichCluster)
	}
	return match, nil
}
