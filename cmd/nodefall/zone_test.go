package main

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests expect UTC, whatever zone the machine is in. The cron library must still tell Local from time.UTC.
// The pointer stays, since a library's ticker already reads it.
func init() {
	_ = time.Local.String() // Or the machine's zone would be loaded later, over this one.
	*time.Local = *time.FixedZone("UTC", 0)
}

func TestTextFollowsTheZoneAndJSONDoesNot(t *testing.T) {
	address, id := storeWithIncident(t)
	snapshot := filepath.Join(filepath.Dir(outageLogs), "snapshot.json.gz")
	for _, call := range [][]string{
		{"replay", outageLogs, "--snapshot", snapshot},
		{"report", outageLogs},
		{"episodes", outageLogs},
		{"pods", "checkout/web-784d67d465-h8qql", outageLogs},
		{"incidents", "--store", address},
		{"incidents", id, "--store", address},
	} {
		in := func(zone, format string) string {
			got := nodefall(t, slices.Concat(call, []string{"--timezone", zone, "-o", format})...)
			require.Equal(t, 0, got.code, got.stderr)
			return got.stdout
		}
		text := in("Asia/Seoul", "text")
		assert.Regexp(t, `KST|\+09:00`, text, call)
		assert.NotRegexp(t, `UTC|:\d\dZ`, text, call)
		assert.NotRegexp(t, `KST|\+09:00`, in("Asia/Seoul", "json"), call)
		if call[0] == "report" || call[1] == id {
			assert.NotContains(t, in("Asia/Seoul", "html")+in("Asia/Seoul", "markdown"), "UTC", call)
		}
	}
}

func TestABareTimeIsWithinTheFiles(t *testing.T) {
	snapshot := filepath.Join(filepath.Dir(outageLogs), "snapshot.json.gz")
	got := nodefall(t, "pods", outageLogs, "--node", "gke-prod-spot-2-adc820e6-0hdh", "--at", "01:48", "--timezone", "Asia/Seoul", "--snapshot", snapshot, "--snapshot-at", "01:47")
	assert.Contains(t, got.stdout, "2026-12-26T01:48:00+09:00", got.stderr)
	assert.Regexp(t, `Trusted: +yes`, got.stdout)

	got = nodefall(t, "report", outageLogs, "--since", "01:50", "--timezone", "Asia/Seoul")
	assert.Contains(t, got.stdout, "Node losses, 2026-12-26 01:50 to ", got.stderr)
}

func TestATimeThatMeansNothingInTheZoneIsAWrongCall(t *testing.T) {
	address, _ := storeWithIncident(t)
	for _, call := range [][]string{{"pods", "--node", "a", "--at"}, {"report", "--since"}, {"episodes", "--until"}, {"incidents", "--since"}} {
		got := nodefall(t, append(call, "2026-03-08 02:30", "--timezone", "America/New_York", "--store", address)...)
		assert.Equal(t, 2, got.code, call)
		assert.Contains(t, got.stderr, "the clocks went forward", call)
	}
}
