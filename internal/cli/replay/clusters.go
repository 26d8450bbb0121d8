package replay

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/logfile"
)

// naming is what is known of the clusters of upstream audit events.
//
// An event belongs to the cluster that its wrapper names, and otherwise to
// --cluster. If all wrappers name one cluster, --cluster renames it.
type naming struct {
	// accounts has the names that wrappers gave, each with the accounts that it came from.
	accounts map[string][]string
	// undecided are the events whose wrappers disagree with --cluster. They wait until all names are known.
	undecided []*reading
	// missing is true if nothing named some event's cluster.
	missing bool
}

func (n *naming) saw(origin logfile.Origin) {
	if origin.Cluster == "" {
		return
	}
	if n.accounts == nil {
		n.accounts = map[string][]string{}
	}
	accounts := n.accounts[origin.Cluster]
	// Two are enough to warn of.
	if origin.Account != "" && len(accounts) < 2 && !slices.Contains(accounts, origin.Account) {
		accounts = append(accounts, origin.Account)
	}
	n.accounts[origin.Cluster] = accounts
}

// clusterOf gives an entry's cluster, and whether --cluster may yet rename it.
func (x *Export) clusterOf(origin logfile.Origin) (cluster fact.Cluster, undecided bool) {
	if origin.Cluster == "" || strings.EqualFold(origin.Cluster, x.auditCluster.Name) {
		return x.auditCluster, false
	}
	return fact.Cluster{Project: fact.Absent, Location: fact.Absent, Name: origin.Cluster}, x.options.Cluster != ""
}

// settleClusters runs at the end of the input, and keeps the events that waited for it.
func (x *Export) settleClusters(warnings io.Writer) error {
	if x.naming.missing {
		return fmt.Errorf("these upstream audit events do not name their cluster, so %w NAME", projection.ErrWhichCluster)
	}
	names := slices.Sorted(maps.Keys(x.naming.accounts))
	renames := len(names) == 1 && len(x.naming.undecided) > 0
	if renames {
		fmt.Fprintf(warnings, "The input calls its cluster %s, and --cluster renames it to %s.\n", names[0], x.auditCluster.Name)
	}
	for _, event := range x.naming.undecided {
		if renames {
			x.keep(event.renamed)
		} else {
			x.keep(event)
		}
	}
	x.naming.undecided = nil
	for _, name := range names {
		if accounts := x.naming.accounts[name]; len(accounts) > 1 {
			slices.Sort(accounts)
			fmt.Fprintf(warnings, "Both %q and %q have a cluster called %s, and they are read as one. Export them apart.\n", accounts[0], accounts[1], name)
		}
	}
	return nil
}
