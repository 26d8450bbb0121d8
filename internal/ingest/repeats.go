package ingest

import (
	"context"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// findRepeats judges the events without a UID before they are stored, since each would otherwise be a record of its own.
func (b *batch) findRepeats(ctx context.Context, items []*item) error {
	type podName struct {
		cluster fact.Cluster
		name    string
	}
	byName := map[podName][]*item{}
	for _, it := range items {
		if it.UID == "" && it.Name != "" && it.Kind != fact.PodBound {
			name := podName{it.Cluster, it.Namespace + "/" + it.Name}
			byName[name] = append(byName[name], it)
		}
	}
	for name, items := range byName {
		pods, err := projection.FindPods(ctx, b.Store, projection.PodQuery{Cluster: name.cluster, Index: projection.ByName, Values: []string{name.name}})
		if err != nil {
			return err
		}
		facts := make([]fact.Fact, len(items))
		for i, it := range items {
			facts[i] = it.Fact
		}
		repeats, lives := projection.RepeatsAmong(pods, facts)
		for i, it := range items {
			it.repeat, it.life = repeats[i], lives[i]
		}
	}
	return nil
}

func (it *item) sharesRecord() bool { return it.UID == "" && it.repeat.OneOfMany }

// podKey identifies the record that a Pod fact goes to.
func (it *item) podKey() string {
	if it.sharesRecord() {
		return projection.RepeatKey(it.Fact)
	}
	return projection.PodKey(it.Fact)
}

// addTo adds a Pod fact to the record under its podKey.
func (it *item) addTo(pod *projection.Pod) projection.Outcome {
	if it.sharesRecord() {
		return pod.AddRepeat(it.Fact, it.repeat)
	}
	return pod.Add(it.Fact)
}
