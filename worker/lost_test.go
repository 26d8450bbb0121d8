package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest/unfinished"
)

func TestALossOfNoClusterIsRebuiltOnlyInOneOfOurProjects(t *testing.T) {
	unknownCluster := fact.UnknownCluster("acme")
	episode := unfinished.Workflow{Kind: unfinished.Episode, Cluster: unknownCluster}

	for name, c := range map[string]struct {
		only []fact.Cluster
		want bool
	}{
		"every cluster":   {nil, true},
		"a bare name":     {[]fact.Cluster{{Project: fact.Absent, Location: fact.Absent, Name: "prod"}}, true},
		"the same region": {[]fact.Cluster{{Project: "acme", Location: "europe-west1", Name: "prod"}}, true},
		"another region":  {[]fact.Cluster{{Project: "acme", Location: "us-east1", Name: "prod"}}, true},
		"another project": {[]fact.Cluster{{Project: "other", Location: "europe-west1", Name: "prod"}}, false},
	} {
		w := &Worker{router: route.Router{Only: c.only}}
		assert.Equal(t, c.want, w.isWanted(episode), name)
	}
}
