package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

const (
	monthLength  = 30 * 24 * time.Hour
	monthLosses  = 900
	nodesPerZone = 20
	monthPrices  = `prices:
  currency: USD
  machine-types:
    - {name: e2-standard-4, spot: 0.05, standard: 0.15}
    - {name: m5.large, spot: 0.04, standard: 0.24}
`
)

// seat is a Spot Node that is made again after each loss, with the same workloads.
type seat struct {
	name, zone, machineType string
	node                    *simulate.Node
	workloads               []*simulate.Workload
	pods                    []*simulate.Pod
}

func (s *seat) lose(c *simulate.Cluster, at, readyAfter time.Duration) {
	s.node.Preempt(at)
	s.node.Delete(at + 40*time.Second)
	c.MachineType = s.machineType
	s.node = c.Node(s.name, s.zone, at+time.Minute)
	for i, w := range s.workloads {
		s.pods[i].ShutDown(at).Delete(at+50*time.Second, 0)
		s.pods[i] = w.Create(at+time.Second).Bind(s.node, at+70*time.Second).NotReady(at + 80*time.Second).Ready(at + readyAfter)
	}
}

// madeUpMonth has 60 Spot Nodes, each with a single-replica tool. Zone c loses them four times as often as a or b.
// One machine type has a tenth of the Nodes, and so of the losses. Both replicas of payments/api share a Node in zone a.
func madeUpMonth(t *testing.T) (args []string, paymentsOutages int) {
	c := simulate.New("prod", time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	var seats []*seat
	for i := range 3 * nodesPerZone {
		s := &seat{name: fmt.Sprint("gke-prod-spot-", i), zone: string("abc"[i/nodesPerZone]), machineType: "e2-standard-4"}
		if i%10 == 9 {
			s.machineType = "m5.large"
		}
		s.workloads = []*simulate.Workload{c.Workload(fact.Deployment, "tools", fmt.Sprint("tool-", i))}
		seats = append(seats, s)
	}
	api, web := c.Workload(fact.Deployment, "payments", "api"), c.Workload(fact.Deployment, "shop", "web")
	seats[0].workloads = append(seats[0].workloads, api, api)
	for i, s := range seats {
		if i%5 == 1 {
			s.workloads = append(s.workloads, web)
		}
		c.MachineType = s.machineType
		s.node = c.Node(s.name, s.zone, -time.Hour)
		for _, w := range s.workloads {
			s.pods = append(s.pods, w.Run(s.node, -time.Minute))
		}
	}
	c.Node("gke-prod-standard", "a", -time.Hour)
	snapshot := c.Snapshot()
	c.Take()

	random := rand.New(rand.NewPCG(7, 17))
	for i := range monthLosses {
		s := seats[min(random.IntN(6), 2)*nodesPerZone+random.IntN(nodesPerZone)]
		readyAfter := 90 * time.Second
		if s == seats[0] {
			paymentsOutages++
		} else if i%3 == 0 {
			readyAfter = 4 * time.Minute // A tool that takes over two minutes has an outage.
		}
		s.lose(c, 10*time.Minute+monthLength/monthLosses*time.Duration(i), readyAfter)
	}
	for at := time.Duration(0); at <= monthLength; at += 4 * time.Minute {
		c.Pulses(at, at)
	}
	return []string{
		"report", saved(t, "month.jsonl", string(bytes.Join(c.Take(), []byte("\n")))), "--config", saved(t, "nodefall.yaml", monthPrices),
		"--snapshot", saved(t, "snapshot.json", string(snapshot)), "--snapshot-at", c.Origin.Format(time.RFC3339),
	}, paymentsOutages
}

// To look at the page, run this with -artifacts.
func TestAMonthPutsItsWeakServiceAndItsBadZoneOnTheFirstScreen(t *testing.T) {
	args, outages := madeUpMonth(t)
	run := func(more ...string) outcome { return nodefall(t, slices.Concat(args, more)...) }

	got := run()
	require.Equal(t, 0, got.code, got.stderr)
	firstScreen := firstRows(got.stdout, 24, 80)
	assert.Contains(t, firstScreen, fmt.Sprintf("Look first at payments/api (%d outages,", outages))
	assert.Contains(t, firstRows(got.stdout, 40, 120), fmt.Sprintf("payments/api: both replicas shared a Node in %[1]d of %[1]d outages", outages))
	assert.Contains(t, firstScreen, "Zone asia-northeast3-c lost Spot Nodes")
	assert.NotContains(t, firstScreen, "Counts may be short")

	r := reportOf(t, run("-o", "json"))
	assert.Len(t, r.Hotspots, 1, "nine times the losses on nine times the Nodes is the same rate")
	assert.Equal(t, report.Harm{Dips: outages, Outages: outages, SecondsAtZero: 90 * outages, SecondsShort: 90 * outages, Complete: true}, r.Services[0].Harm)
	assert.Equal(t, report.Phases{NoReplacement: outages, WaitingForNode: 69 * outages, Starting: 10 * outages, BecomingReady: 10 * outages}, r.Services[0].Phases)
	assert.InEpsilon(t, 60*720, r.Totals.SpotNodeHours, 0.001)
	assert.InEpsilon(t, 720, r.Totals.StandardNodeHours, 0.001)
	assert.InEpsilon(t, 720*(54*0.10+6*0.20), *r.Totals.Saved, 0.001)
	assert.Equal(t, []*float64{new(30.0), new(180.0)}, []*float64{r.Totals.NodeStart.Median, r.Totals.NodeStart.Worst})

	page := run("-o", "html", "--since", "15d").stdout
	require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), "month.html"), []byte(page), 0o644))
	verdict, _, _ := strings.Cut(page, "<nav>")
	assert.Regexp(t, `(?s)payments/api.*The window before.*asia-northeast3-c`, verdict)
}

// firstRows is what a terminal shows before it scrolls.
func firstRows(text string, rows, columns int) (shown string) {
	for line := range strings.Lines(text) {
		if rows -= 1 + (len(line)-2)/columns; rows < 0 {
			break
		}
		shown += line
	}
	return shown
}
