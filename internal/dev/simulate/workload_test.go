package simulate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/gkelog"
)

func takeFacts(t *testing.T, c *Cluster) (facts []fact.Fact) {
	for _, entry := range c.Take() {
		parsed, err := gkelog.Parse(entry)
		require.NoError(t, err)
		facts = append(facts, parsed.Facts...)
	}
	return facts
}

func TestARolloutChangesOnlyTheTemplate(t *testing.T) {
	c := New("prod", time.Now())
	for _, kind := range []fact.OwnerKind{fact.Deployment, fact.Rollout} {
		web := c.Workload(kind, "shop", "web")
		web.Create(0)
		web.RollOut()
		web.Refuse(time.Second)
		facts := takeFacts(t, c)
		require.Len(t, facts, 2)
		assert.Equal(t, fact.PodRefused, facts[1].Kind)
		before, after := facts[0].Pod.Owner, facts[1].Pod.Owner
		assert.Equal(t, kind, after.Kind)
		assert.NotEqual(t, before.Template, after.Template)
		before.Template = after.Template
		assert.Equal(t, before, after)
	}
}

func TestOnlyAScaleDownIsUnwanted(t *testing.T) {
	c := New("prod", time.Now())
	node, web := c.Node("n1", "a", 0), c.Workload(fact.Deployment, "shop", "web")
	scaled, deleted := web.Run(node, 0), web.Run(node, 0)
	c.Take()
	scaled.ScaleDown(time.Minute)
	deleted.Delete(time.Minute, 0)
	facts := takeFacts(t, c)
	require.Len(t, facts, 3)
	assert.Equal(t, []fact.Kind{fact.PodTerminating, fact.PodDeleted}, []fact.Kind{facts[0].Kind, facts[1].Kind})
	assert.Equal(t, []bool{true, false, false}, []bool{facts[0].Pod.Unwanted, facts[1].Pod.Unwanted, facts[2].Pod.Unwanted})
}

func TestAWorkloadThatRunsToCompletionIsNoService(t *testing.T) {
	c := New("prod", time.Now())
	build := c.Workload("Pipeline", "ci", "build")
	build.RunsToCompletion = true
	build.Create(0)
	assert.False(t, takeFacts(t, c)[0].Pod.Owner.IsService())
}
