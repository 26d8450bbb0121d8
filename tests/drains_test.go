package tests

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

func TestTheKarpenterDemoTellsItsStory(t *testing.T) {
	t.Parallel()
	testbed.TemporalCLI(t)
	output, err := exec.Command(testbed.Binary(t), "demo", "--scenario", "karpenter").CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, want := range []string{
		"payments/api lost 2 Pods, fell to 0 of 2 ready, back after 18 s", "shared one Node", "Consolidation · 3 Nodes",
		"3 of 24 Nodes at once; the default 10% budget allowed 3", "decided 02:00:00 UTC", "Messages in the channel: 2.",
	} {
		assert.Contains(t, string(output), want)
	}
}

// EKS logs NodeClaims without their bodies, and no Events. The Node is older than the log.
func TestAnEKSAuditLogSaysOnlyWhatItCan(t *testing.T) {
	origin := time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)
	event := func(seconds int, verb, ref, rest string) []byte {
		return fmt.Appendf(nil, `{"auditID":"%d","stage":"ResponseComplete","requestReceivedTimestamp":%q,"verb":%q,"objectRef":{%s},
			"user":{"username":"system:serviceaccount:kube-system:karpenter"},%s}`, seconds, origin.Add(time.Duration(seconds)*second).Format(time.RFC3339), verb, ref, rest)
	}
	node := func(seconds int, verb, metadata, spec string) []byte {
		return event(seconds, verb, `"resource":"nodes","name":"n"`, `"responseObject":{"metadata":{"name":"n","uid":"u","labels":{"karpenter.sh/nodepool":"default"},
			"ownerReferences":[{"kind":"NodeClaim","name":"c"}]`+metadata+`},"spec":{`+spec+`}}`)
	}
	const (
		pod      = `"resource":"pods","namespace":"shop","name":"web","subresource":`
		taint    = `"taints":[{"key":"karpenter.sh/disrupted"}]`
		deleting = `,"deletionTimestamp":"2026-03-03T02:00:41Z","finalizers":["karpenter.sh/termination"]`
		refused  = `"responseStatus":{"code":429,"details":{"causes":[{"message":"The disruption budget keep-one needs 1 healthy pods and has 1 currently"}]}}`
	)
	for name, chosen := range map[string]bool{"tainted first": true, "deleted first": false} {
		t.Run(name, func(t *testing.T) {
			entries := [][]byte{
				event(0, "create", pod+`"binding"`, `"requestObject":{"metadata":{"uid":"p"},"target":{"name":"n"}}`),
				event(40, "delete", `"apiGroup":"karpenter.sh","resource":"nodeclaims","name":"c"`, `"level":"Metadata"`),
				node(42, "patch", deleting, taint), event(43, "create", pod+`"eviction"`, refused), event(70, "create", pod+`"eviction"`, refused),
			}
			want := fact.Drain{Karpenter: true, HeldBy: []fact.Hold{{Kind: fact.HoldDisruptionBudget, Namespace: "shop", Pod: "web", Name: "keep-one"}}}
			if chosen {
				entries, want.Decided = append(entries, node(1, "patch", "", taint), node(41, "delete", deleting, taint)), origin.Add(second)
			} else {
				entries = append(entries, node(41, "delete", deleting, ""))
			}
			for i := range entries {
				entries[i] = []byte(strings.ReplaceAll(string(entries[i]), "\n", ""))
			}
			settings := config.Defaults()
			settings.Cluster = "eks"
			episodes := replayed(t, settings, entries, replay.Input{}).Episodes
			require.Len(t, episodes, 1)
			require.Len(t, episodes[0].Losses, 1)
			loss := episodes[0].Losses[0]
			assert.Equal(t, fact.UnknownCause, loss.Cause)
			assert.Equal(t, chosen, loss.Voluntary)
			assert.Equal(t, origin.Add(40*second), loss.At)
			assert.Equal(t, &want, loss.Drain)
			assert.Len(t, loss.Pods, 1)
		})
	}
}
