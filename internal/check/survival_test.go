package check_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/spot"
)

func TestSpotStatus(t *testing.T) {
	const cheap = "nodeSelector: {cloud.google.com/compute-class: cheap}"
	spotPool := pool{name: "cheap", labels: "tier: cheap", requirements: in(capacityType, "spot")}
	standardPool := pool{requirements: in(capacityType, "on-demand")}
	with := func(podSpec string, rest ...any) input { return append(input{app{replicas: 2, pod: podSpec}}, rest...) }
	for want, named := range map[spot.Status]cases{
		spot.Required: {
			"GKE":                   with(gkeSpot),
			"GKE, unquoted":         with("nodeSelector: {cloud.google.com/gke-preemptible: true}"),
			"GKE, by existence":     with(requires("{key: cloud.google.com/gke-spot, operator: Exists}")),
			"Autopilot":             with("nodeSelector: {cloud.google.com/compute-class: autopilot-spot}"),
			"EKS":                   with(eksSpot),
			"AKS":                   with(aksSpot),
			"either of two labels":  with(requires(in(capacityType, "spot"), in("eks.amazonaws.com/capacityType", "SPOT"))),
			"a pool's label":        with("nodeSelector: {tier: cheap}", spotPool, standardPool),
			"a pool's name":         with("nodeSelector: {karpenter.sh/nodepool: cheap}", spotPool, standardPool),
			"a class with no other": with(cheap, computeClass("priorities: [{spot: true}]")),
			"live Nodes":            with("nodeSelector: {tier: a}", node("a", "tier: a, cloud.google.com/gke-spot: true"), node("b", "")),
		},
		spot.Preferred: {
			"by affinity":              with(prefers(in(capacityType, "spot"))),
			"a mixed pool":             with("", mixedPool),
			"the only pool shown":      with("", spotPool),
			"a heavier pool":           with("", pool{name: "cheap", spec: "weight: 9", requirements: in(capacityType, "spot")}, standardPool),
			"a class, by score":        with(cheap, computeClass("priorities: [{priorityScore: 1}, {spot: true, priorityScore: 9}]")),
			"a class that may give up": with(cheap, computeClass("priorities: [{spot: true}], whenUnsatisfiable: ScaleUpAnyway")),
			"the namespace's class": with("", computeClass("priorities: [{spot: true}, {}]"),
				"{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {cloud.google.com/default-compute-class: cheap}}}"),
		},
		spot.Possible: {
			"a toleration":           with(gkeToleration),
			"both by name":           with(requires(in(capacityType, "spot, on-demand"))),
			"Spot or something else": with(requires(in(capacityType, "spot"), in("tier", "a"))),
			"a pool that is silent":  with("", pool{}),
			"two equal pools":        with("", spotPool, standardPool),
			"reserved comes first":   with("", pool{requirements: in(capacityType, "reserved, spot")}),
			"it prefers on-demand":   with(prefers(in(capacityType, "on-demand")), mixedPool),
			"a class's fallback":     with(cheap, computeClass("priorities: [{}, {spot: true}]")),
		},
		spot.Never: {
			"GKE":                      with(requires("{key: cloud.google.com/gke-spot, operator: DoesNotExist}")),
			"AKS":                      with(requires("{key: kubernetes.azure.com/scalesetpriority, operator: NotIn, values: [spot]}")),
			"AKS without toleration":   with(prefers(in("kubernetes.azure.com/scalesetpriority", "spot"))),
			"EKS":                      with(eksStandard),
			"a tainted Spot pool":      with("", pool{name: "cheap", requirements: in(capacityType, "spot"), node: "taints: [{key: spot, effect: NoSchedule}]"}, standardPool),
			"another architecture":     with("nodeSelector: {kubernetes.io/arch: amd64}", pool{name: "arm", requirements: in("kubernetes.io/arch", "arm64")}, standardPool),
			"a class that has no Spot": with(cheap, computeClass("priorities: [{spot: false}]")),
		},
		spot.Unknown: {
			"nothing said":          with(""),
			"a blanket toleration":  with("tolerations: [{operator: Exists}]"),
			"a class's name":        with("nodeSelector: {cloud.google.com/compute-class: spot}"),
			"a label no pool gives": with("nodeSelector: {tier: other}", spotPool),
			"outside Karpenter":     with(requires("{key: karpenter.sh/nodepool, operator: DoesNotExist}"), mixedPool),
			"a placeholder":         with(`nodeSelector: {karpenter.sh/capacity-type: "${CAPACITY}"}`),
		},
	} {
		for name, docs := range named {
			got := docs.check(t, check.Options{}).Survival[0].Workloads[0]
			assert.Equal(t, want, got.Spot, "%s: %s", name, got.Why)
		}
	}
}

func TestSurvival(t *testing.T) {
	inZone := func(name string) string { return "nodeSelector: {" + zone + ": " + name + "}" }
	notReady := "conditions: [{type: Ready, status: 'False'}]"
	for name, tc := range map[string]struct {
		docs input
		// want is the Pods, and those left without a Node, a zone and Spot.
		want string
	}{
		"twins at the HPA minimum": {input{service, floor, spotTwin, hpa("v2", "minReplicas: 8, maxReplicas: 80")}, "10 2 0 2"},
		"nothing known":            {input{service, app{replicas: 3}}, "3 0 0 ?"},
		"one Pod a Node":           {input{app{replicas: 3, pod: apart}}, "3 2 0 ?"},
		"two Nodes at least":       {input{app{replicas: 3, pod: spread(hostname, "minDomains: 2")}}, "3 1 0 ?"},
		"three zones at least":     {input{app{replicas: 7, pod: spread(zone, "minDomains: 3")}}, "7 4 4 ?"},
		"some number of zones":     {input{app{replicas: 6, pod: spread(zone)}}, "6 ? ? ?"},
		"the pool's three zones":   {input{app{replicas: 6, pod: spread(zone)}, pool{requirements: in(zone, "a, b, c")}}, "6 4 4 0"},
		"a zone each":              {input{service, app{replicas: 3, pod: inZone("a")}, app{name: "b", replicas: 2, pod: inZone("b")}}, "5 2 2 ?"},
		"one spread over twins": {input{service,
			app{replicas: 1, pod: spread(hostname, "minDomains: 2")}, app{name: "b", replicas: 1, pod: spread(hostname, "minDomains: 2")}}, "2 1 0 ?"},
		"the twin's toleration implies a taint": {input{service, app{replicas: 4, pod: gkeSpot + ", " + gkeToleration}, app{name: "floor", replicas: 2}}, "6 2 0 2"},
		"custom labels that sound clear": {input{service,
			app{replicas: 4, pod: "nodeSelector: {lifecycle: Ec2Spot}"}, app{name: "floor", replicas: 2, pod: "nodeSelector: {lifecycle: OnDemand}"}}, "6 2 0 2"},
		"a ratio by spread": {input{app{replicas: 12, pod: spread("slot")},
			pool{name: "a", requirements: in("slot", "1") + ", " + in(capacityType, "on-demand")},
			pool{name: "b", requirements: in("slot", "2, 3, 4") + ", " + in(capacityType, "spot")}}, "12 9 0 3"},
		"real placement": {input{service, app{replicas: 9},
			node("a", zone+": x"), node("b", zone+": x, "+capacityType+": spot"), node("c", zone+": z, "+capacityType+": spot"),
			pod("p", "a", ""), pod("q", "b", ""), pod("r", "b", ""), pod("s", "c", ""),
			pod("unready", "a", notReady), pod("ended", "a", "phase: Failed")}, "4 2 1 1"},
		"Pods without their Nodes": {input{service, app{replicas: 2}, pod("p", "a", ""), pod("q", "b", "")}, "2 1 ? ?"},
	} {
		rows := tc.docs.check(t, check.Options{}).Survival
		require.Len(t, rows, 1, name)
		got := fmt.Sprint(rows[0].Pods)
		for _, left := range []*int{rows[0].AfterNode, rows[0].AfterZone, rows[0].AfterSpot} {
			if left == nil {
				got += " ?"
			} else {
				got += fmt.Sprint(" ", *left)
			}
		}
		assert.Equal(t, tc.want, got, name)
	}
}

func TestAServiceOverManyWorkloadsIsAnsweredOrUnknown(t *testing.T) {
	free, pairs := input{service}, input{service}
	for i := range 60 {
		name := fmt.Sprint("w", i)
		free = append(free, app{name: name, replicas: 1})
		pairs = append(pairs, app{name: name, replicas: 1, pod: fmt.Sprintf("nodeSelector: {k%d: v%d}", i/2, i%2)})
	}
	assert.Equal(t, new(0), free.check(t, check.Options{}).Survival[0].AfterNode)
	assert.Nil(t, pairs.check(t, check.Options{}).Survival[0].AfterNode)
}

func TestTextFromManifestsStaysText(t *testing.T) {
	var out bytes.Buffer
	report := input{app{name: `"a\e[2J\tb\nc"`, replicas: 1}}.check(t, check.Options{})
	require.NoError(t, report.WriteText(&out))
	assert.Contains(t, out.String(), "a\uFFFD[2J\uFFFDb\uFFFDc")
	assert.False(t, strings.ContainsAny(out.String(), "\x1b\t"))
}
