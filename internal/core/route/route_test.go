package route_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
)

func TestAClusterHoldsVMsInEveryZoneOfItsRegion(t *testing.T) {
	for zone, want := range map[string]bool{"europe-west1-c": true, "europe-west1-ai1a": true, "europe-west10-a": false} {
		for _, location := range []string{"europe-west1", "europe-west1-b"} {
			node := projection.Node{Cluster: fact.Cluster{Project: "acme", Location: location, Name: "prod"}, Name: "gke-prod-1"}
			loss := fact.Fact{Cluster: fact.UnknownCluster("acme"), Name: node.Name, Event: fact.Event{Loss: &fact.Loss{Zone: zone}}}
			_, found := route.Router{}.Route(loss, []projection.Node{node}, nil)
			assert.Equal(t, want, found, "%s in %s", zone, location)
		}
	}
}
