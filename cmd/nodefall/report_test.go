package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"html"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

// twoPreemptions is an hour of logs, in which payments/api loses both Pods at minute 10 and an empty Node goes at minute 50.
func twoPreemptions() string {
	c := simulate.New("prod", time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC))
	c.Pulses(0, time.Hour)
	lost, spare := c.Node("gke-prod-spot-1", "a", 0), c.Node("gke-prod-spot-2", "a", 0)
	api := c.Workload(fact.Deployment, "payments", "api")
	for range 2 {
		api.Run(lost, time.Second).ShutDown(10 * time.Minute)
		api.Run(spare, 10*time.Minute+16*time.Second)
	}
	lost.Preempt(10 * time.Minute)
	c.Node("gke-prod-spot-3", "b", 0).Preempt(50 * time.Minute)
	return string(bytes.Join(c.Take(), []byte("\n")))
}

func TestReportOnFilesCountsBackFromTheirEnd(t *testing.T) {
	read := func(args ...string) (r report.Report) {
		got := nodefallWithInput(t, twoPreemptions(), append([]string{"report", "-", "-o", "json"}, args...)...)
		require.Equal(t, 0, got.code, got.stderr)
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &r))
		return r
	}
	whole := read()
	assert.Equal(t, time.Hour, whole.To.Sub(whole.From))
	assert.Equal(t, report.Counts{{Name: "asia-northeast3-a", Losses: 1}, {Name: "asia-northeast3-b", Losses: 1}}, whole.Forced.ByZone)
	assert.Equal(t, new(18.0), whole.Forced.Recovery.Median)
	assert.Len(t, whole.Forced.Workloads[0].MaybeAtZero, 1, "without a snapshot, more replicas may exist")
	assert.Nil(t, whole.Forced.FirstPost)

	for since, isLength := range map[string]bool{"30m": true, "30m ago": true, "2026-03-03T02:30Z": false} {
		late := read("--since", since)
		assert.Equal(t, 1, late.Forced.Losses, since)
		assert.Equal(t, isLength, strings.Contains(late.Window, "counts back from there"), since)
	}
	assert.Equal(t, report.NotYetFed, read("--since", "7d").Gaps[0].Kind)
}

func TestReportFormats(t *testing.T) {
	for format, start := range map[string]string{"text": "Node losses", "md": "# Node losses", "markdown": "# Node losses", "html": "<!DOCTYPE html>"} {
		got := nodefallWithInput(t, twoPreemptions(), "report", "-", "-o", format)
		assert.Regexp(t, "^"+start, got.stdout)
		assert.Contains(t, got.stdout, "payments/api")
	}
}

func TestReportRefusesWrongCallsAndAMissingStore(t *testing.T) {
	missing := "sqlite:" + filepath.Join(t.TempDir(), "typo.db")
	for _, args := range [][]string{
		{"--since", "soon"}, {"--since", "0"}, {"-o", "pdf"}, {"--snapshot", "cluster.json"},
		{"--since", "1d", "--until", "2d"}, {"--table", "rates"}, {"-o", "csv", "--table", "all"}, {"-n", "shop/web"}, {"--service", "a/b/c"}, {"--service", "["},
	} {
		assert.Equal(t, 2, nodefall(t, append([]string{"report", "--store", missing}, args...)...).code, args)
	}
	got := nodefall(t, "report", "--store", missing)
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, "no store at")
}

func TestReportsTimeAtZeroAgreesWithTheRecordingsTruth(t *testing.T) {
	folder := filepath.Dir(outageLogs)
	var truth struct {
		Zeros []struct {
			Service  string
			From, To time.Time
		}
	}
	data, err := os.ReadFile(filepath.Join(folder, "truth.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &truth))

	for _, snapshot := range []string{"snapshot.json.gz", "snapshot-after.json.gz"} {
		r := reportOf(t, nodefall(t, "report", outageLogs, "--snapshot", filepath.Join(folder, snapshot), "-o", "json"))
		want, zeros, removed := map[string]float64{}, map[string]float64{}, map[string]bool{}
		for _, zero := range truth.Zeros {
			want[zero.Service] += zero.To.Sub(zero.From).Seconds()
			zeros[zero.Service]++
			removed[zero.Service] = zero.To.IsZero()
		}
		for _, s := range r.Services {
			name := s.Namespace + "/" + s.Service
			if !removed[name] {
				assert.InDelta(t, want[name], s.SecondsAtZero, 10*zeros[name], "%s with %s", name, snapshot)
			}
			p := s.Phases
			assert.InDelta(t, s.SecondsShort, p.NoReplacement+p.WaitingForNode+p.Starting+p.BecomingReady, float64(2+s.Dips), name)
			delete(want, name)
		}
		assert.Empty(t, want, "every service that went to zero has a row")
		assert.Equal(t, 10, r.Totals.Outages, "one that three episodes share is one case")
	}
}

func TestLogsThatBeginAfterTheirSnapshotAreNotCalledExact(t *testing.T) {
	snapshot := filepath.Join(filepath.Dir(outageLogs), "snapshot.json.gz")
	onTime := reportOf(t, nodefall(t, "report", outageLogs, "--snapshot", snapshot, "-o", "json"))
	require.True(t, onTime.Totals.Complete)

	logs := entriesSince(t, outageLogs, onTime.From.Add(5*time.Minute))
	late := reportOf(t, nodefallWithInput(t, logs, "report", "-", "--snapshot", snapshot, "-o", "json"))
	assert.False(t, late.Totals.Complete)
	assert.Contains(t, strings.Join(late.SnapshotLimits, " "), "after its snapshot")
}

func TestReportOnFilesNamesItsSourceAndAdvisesNoCommandOfTheStore(t *testing.T) {
	for source, args := range map[string][]string{
		"an API server's audit log": {"../../tests/testdata/karpenter/audit.jsonl.gz", "--cluster", "lab"},
		"Cloud Logging":             {outageLogs},
	} {
		for _, format := range []string{"text", "html"} {
			got := html.UnescapeString(nodefall(t, append([]string{"report", "-o", format}, args...)...).stdout)
			assert.Contains(t, got, "Source: "+source)
			assert.Equal(t, source == "Cloud Logging", strings.Contains(got, "Cloud Logging"))
			assert.NotRegexp(t, `nodefall (episodes|incidents|doctor|bootstrap|repair)|live log feed`, got)
		}
	}
}

func TestTheCommandThatAReportAdvisesTellsTheOutage(t *testing.T) {
	text := nodefall(t, "report", outageLogs, "--service", "ledger/db", "--timezone", "Asia/Seoul").stdout
	command := regexp.MustCompile(`nodefall (why .*) FILE\.\.\.`).FindStringSubmatch(text)
	require.NotNil(t, command, text)
	assert.Contains(t, nodefall(t, append(strings.Fields(command[1]), outageLogs)...).stdout, "At zero for 55 s")

	address, id := storeWithIncident(t)
	assert.Contains(t, nodefall(t, "report", "--store", address).stdout, "In full: nodefall incidents "+id)
}

func entriesSince(t *testing.T, gzipped string, since time.Time) string {
	data, err := os.ReadFile(gzipped)
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	data, err = io.ReadAll(reader)
	require.NoError(t, err)
	var kept strings.Builder
	for line := range bytes.Lines(data) {
		var entry struct{ Timestamp time.Time }
		require.NoError(t, json.Unmarshal(line, &entry))
		if !entry.Timestamp.Before(since) {
			kept.Write(line)
		}
	}
	return kept.String()
}
