package replay

import (
	"context"
	"maps"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// placeVMs gives each lost VM its cluster. Every wait ends with the input.
func (x *Export) placeVMs(ctx context.Context) error {
	feeds, err := x.Feeds(ctx)
	if err != nil {
		return err
	}
	skipped := map[string]fact.Reason{}
	for _, loss := range x.vms {
		sameName, err := x.NodesNamed(ctx, loss.Name)
		if err != nil {
			return err
		}
		for i := range sameName {
			sameName[i] = sameName[i].Around(loss.At)
		}
		decision, ok := x.options.Router.Route(loss, sameName, feeds)
		if !ok {
			decision = x.options.Router.GiveUp(loss, feeds)
		}
		if loss.Cluster = decision.Cluster; decision.Skipped != "" {
			skipped[loss.ID] = decision.Skipped
		} else if x.add(loss) == projection.Conflict {
			x.skipped[fact.Conflict]++
		}
	}
	for reason := range maps.Values(skipped) {
		x.skipped[reason]++
	}
	return nil
}
