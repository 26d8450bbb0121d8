package logfile_test

import (
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/source/logfile"
	"github.com/nodefall/nodefall/internal/text/textfile"
)

const (
	auditStream = "kube-apiserver-audit-0123456789abcdef0123456789abcdef"
	otherStream = "kube-scheduler-0123456789abcdef0123456789abcdef"
	klog        = `I0303 02:00:00.000000 11 schedule_one.go:314] "Bound" pod={"name":"secret"} node="n"`
	aksID       = `"/SUBSCRIPTIONS/S/RESOURCEGROUPS/RG/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/PROD"`
	stamp       = "2026-03-03T02:00:00.004Z "
)

var quote = strconv.Quote

func event(id string) string {
	return `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"` + id + `","user":{"username":"u"}}`
}

// record is what a subscription sends to Firehose or Lambda.
func record(cluster, stream string, messages ...string) string {
	var events []string
	for _, m := range messages {
		events = append(events, `{"id":"1","timestamp":1,"message":`+quote(m)+`}`)
	}
	return `{"messageType":"DATA_MESSAGE","owner":"123","logGroup":"/aws/eks/` + cluster + `/cluster","logStream":"` + stream +
		`","subscriptionFilters":["f"],"logEvents":[` + strings.Join(events, ",") + `]}`
}

const controlMessage = `{"messageType":"CONTROL_MESSAGE","owner":"CloudwatchLogs","logGroup":"","logStream":"","subscriptionFilters":[],` +
	`"logEvents":[{"id":"","timestamp":1,"message":"CWL CONTROL MESSAGE: Checking health of destination Firehose."}]}`

func lambda(record string) string {
	return `{"awslogs":{"data":"` + std.EncodeToString([]byte(gzipped(record))) + `"}}`
}

func insightsRow(message string) string {
	return `[{"field":"@log","value":"123:/aws/eks/Prod/cluster"},{"field":"@message","value":` + quote(message) + `},{"field":"@ptr","value":"x"}]`
}

func aksRecord(category, log string) string {
	return `{"category":"` + category + `","properties":{"log":` + log + `,"stream":"stdout"},"resourceId":` + aksID + `}`
}

func aksTable(rows ...string) string {
	return `{"tables":[{"name":"PrimaryResult","columns":[{"name":"log_s","type":"string"},{"name":"_ResourceId","type":"string"}],"rows":[` +
		strings.Join(rows, ",") + `]}]`
}

func aksRow(id string) string { return "[" + quote(event(id)) + "," + aksID + "]" }

var wrappers = []testCase{
	{"Insights console", lines("[", `{"@timestamp":"2026-03-03 02:00:00.004","@message":`+event("a")+`},`,
		`{"@message":`+quote(event("b"))+`,"@log":"123:/aws/eks/prod/cluster"},`, `{"@message":`+quote(klog)+`}`, "]"), "a@2 b@3/prod Other@4"},
	{"Insights CLI", lines(`{"queryLanguage":"CWLI","results":[`, insightsRow(event("a"))+",", insightsRow(klog),
		`],"statistics":{"recordsMatched":2.0},"status":"Complete"}`), "a@2/Prod Other@3"},
	{"messages alone, from aws --query", lines("[", "    "+quote(event("a"))+",", "    "+quote(event("b")), "]"), "a@2 b@3"},
	{"messages alone, on one line", "[" + quote(event("a")) + "," + quote(`{"level":"info"}`) + "]", "a@1 Other@1"},
	{"messages alone, from jq", lines(quote(event("a")), quote(event("b"))[:30], quote(event("c"))), "a@1 c@3 Broken@2"},
	{"Insights rows alone", lines("["+insightsRow(event("a"))+"]", insightsRow(event("b"))), "a@1/Prod b@2/Prod"},
	{"Insights with values first", `{"results":[[{"value":` + quote(event("a")) + `,"field":"@message"}]]}`, "a@1"},
	{"Insights still running", `{"results":[` + insightsRow(event("a")) + `],"status":"Running"}`, "a@1/Prod Partial@1"},
	{"Insights with its status first", `{"status":"Timeout","results":[]}`, "Empty@1 Partial@1"},
	{"Insights at its limit", `{"results":[` + insightsRow(event("a")) + `],"statistics":{"recordsMatched":2.0},"status":"Complete"}`, "a@1/Prod Partial@1"},
	{"Insights without @message", lines(`{"results":[[{"field":"verb","value":"get"}]]}`, `{"@timestamp":"2026-03-03 02:00:00.004","auditID":"a"}`), "NoMessage@1 NoMessage@2"},
	{"a shipper's own fields", `{"@timestamp":"2026-03-03T02:00:00Z","message":null,` + event("a")[1:], "a@1"},
	{"filter-log-events", lines(`{"events":[{"logStreamName":"`+otherStream+`","message":"{\"msg\":\"secret\"}"},`,
		`{"logStreamName":"`+auditStream+`","message":"secret"},`, `{"message":`+event("a")+`}]}`), "a@3 Envelope@2 Other@1"},
	{"Firehose", controlMessage + record("prod", auditStream, event("a")) + record("prod", otherStream, klog) + record("dev", auditStream, event("b")) + event("c"),
		"a@1/prod b@1/dev c@1 Other@1 Other@1"},
	{"Firehose, cut off and joined", record("prod", auditStream, event("a"), event("b"))[:380] + record("dev", auditStream, event("c")), "a@1/prod c@1/dev Broken@1"},
	{"Lambda", lines(lambda(record("prod", auditStream, event("a"), event("b"))), lambda(controlMessage)), "a@1/prod b@1/prod Other@2"},
	{"bad Lambda events", lines(`{"awslogs":{"data":"secret"}}`, `{"awslogs":1}`, lambda("secret")), "Envelope@1 Envelope@2 Envelope@3"},
	{"S3 export", lines(stamp+event("a"), stamp+klog, "Trace[1]: goes on", stamp+`{"ts":1,"msg":"secret"}`, stamp+event("b")), "a@1 b@5 Other@2 Other@4"},
	{"prefixes", lines("2026-03-03T02:00:00.004000+00:00 "+auditStream+" "+event("a"), "master-0.example.internal "+event("b"),
		"[pod/api-0/audit] "+stamp+event("c"), "audit.log:"+event("d"), "Mar  3 02:00:00 host apiserver[1]: "+event("e"), "[pod/api-0/main] "+klog),
		"a@1 b@2 c@3 d@4 e@5 Other@6"},
	{"cut-off prefixed lines", lines(stamp+event("a")[:60], stamp+event("b"), stamp+event("c")[9:], stamp+event("d")), "b@2 d@4 Broken@1 Broken@3"},
	{"AKS storage", lines(aksRecord("kube-audit", quote(event("a")+"\n")), aksRecord("kube-audit-admin", event("b")),
		aksRecord("kube-scheduler", quote(klog)), aksRecord("kube-audit", `"secret"`)), "a@1/prod b@2/prod Envelope@4 Other@3"},
	{"Event Hubs", lines(`{"records":[`+aksRecord("kube-audit", quote(event("a")))+`,{"metricName":"m","resourceId":`+aksID+`}]}`, `{"records":[]}`), "a@1/prod Other@1 Empty@2"},
	{"AzureDiagnostics", lines(`{"TableName":"PrimaryResult","ResourceId":`+aksID+`,"log_s":`+quote(event("a"))+`}`,
		`{"Category":"kube-audit","log_s":"","AdditionalFields":`+quote(`{"log":`+quote(event("b"))+`}`)+`}`, `{"Category":"guard","log_s":"secret"}`), "a@1/prod b@2 Other@3"},
	{"query API", lines(aksTable(aksRow("a"), aksRow("b"), "[1]")+"}", "["+c+"]"), "a@1/prod b@1/prod c@2 Broken@1"},
	{"query API, partial", aksTable(aksRow("a")) + `,"error":{"code":"PartialError","message":"secret"}}`, "a@1/prod Partial@1"},
	{"rows before their columns", `{"tables":[{"rows":[` + aksRow("a") + `],"columns":[]}]}`, "Broken@1"},
	{"too few columns", lines(`{"TableName":"PrimaryResult","Verb":"get"}`, `{"AuditId":"a","Stage":"ResponseComplete","Verb":"delete"}`), "NoColumns@1 NoColumns@2"},
	{"BigQuery", lines(`{"logName":"l","protopayload_auditlog":{},"insertId":"a"}`, `{"proto_payload":{}}`), "a@1 Linked@2"},
}

func TestWrappers(t *testing.T) { run(t, wrappers) }

func TestAKSAuditRowsBecomeEvents(t *testing.T) {
	got := readText(t, `{"TableName":"PrimaryResult","AuditId":"a","Level":"RequestResponse","Stage":"ResponseComplete","Verb":"patch",`+
		`"RequestUri":"/api/v1/nodes/n?dryRun=All","UserAgent":"kubectl","User":"{\"username\":\"u\"}","ObjectRef":{"resource":"nodes"},`+
		`"ResponseStatus":"{\"code\":200}","Annotations":"None","RequestObject":"[{\"op\":\"add\"}]","ResponseObject":"{\"kind\":\"No",`+
		`"RequestReceivedTime":"2026-03-03 02:00:00.123456+00:00","StageReceivedTime":null,"_ResourceId":`+aksID+`}`)
	require.Len(t, got.entries, 1)
	assert.JSONEq(t, `{"auditID":"a","level":"RequestResponse","stage":"ResponseComplete","verb":"patch","requestURI":"/api/v1/nodes/n?dryRun=All",
		"userAgent":"kubectl","user":{"username":"u"},"objectRef":{"resource":"nodes"},"responseStatus":{"code":200},"requestObject":[{"op":"add"}],
		"responseObject":"skipped-too-big-size-object","requestReceivedTimestamp":"2026-03-03T02:00:00.123456Z"}`, string(got.entries[0].JSON))
	assert.Equal(t, logfile.Origin{Cloud: logfile.Azure, Cluster: "prod", Account: "s/resourcegroups/rg"}, got.entries[0].Origin)
}

func TestBigQueryRowsBecomeEntries(t *testing.T) {
	const kept = `"methodName":"io.k8s.core.v1.pods.eviction.create","requestMetadata":{"callerSuppliedUserAgent":"kubectl/v1.34"},` +
		`"status":{"code":"8","message":"m","details":[{"causes":["budget"]}]}`
	for _, at := range []string{"2026-03-03 02:00:00.004 UTC", "2026-03-03 02:00:00.004000", "2026-03-03 11:00:00.004+09", "2026-03-03T02:00:00.004Z", "1.772503200004E9"} {
		got := readText(t, lines(`{"logName":"l","timestamp":"`+at+`","split":{"uid":null},"labels":{"command_gke_io_dryrun":"true","audit_k8s_io_truncated":null},`+
			`"protopayload_auditlog":{`+kept+`,"requestJson":"{\"kind\":\"Eviction\"}","responseJson":"{\"code\":429}","metadataJson":null}}`))
		require.Len(t, got.entries, 1)
		assert.JSONEq(t, `{"logName":"l","timestamp":"2026-03-03T02:00:00.004Z","labels":{"command.gke.io/dryRun":"true"},
			"protoPayload":{`+kept+`,"request":{"kind":"Eviction"},"response":{"code":429}}}`, string(got.entries[0].JSON), at)
	}
	got := readText(t, `{"protopayload_auditlog":{"responseJson":"{\"kind\":\"Po"}}`)
	require.Len(t, got.entries, 1)
	assert.JSONEq(t, `{"labels":{"audit.k8s.io/truncated":"true"},"protoPayload":{}}`, string(got.entries[0].JSON))
}

func TestGzipInGzip(t *testing.T) {
	firehose := gzipped(controlMessage) + gzipped(record("prod", auditStream, event("a"))) + gzipped(record("prod", auditStream, event("b")))
	run(t, []testCase{
		{"twice", gzipped(firehose), "a@1/prod b@1/prod Other@1"},
		{"too often", gzipped(gzipped(gzipped(firehose))), textfile.ErrTooManyLayers.Error() + "@0"},
		{"in a Lambda event", lambda(strings.Repeat(" ", logfile.MaxRecordBytes+1)), logfile.ErrRecordTooLarge.Error() + "@1"},
	})

	bomb := gzipped(strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 4000))
	text, err := textfile.Open(strings.NewReader(bomb))
	require.NoError(t, err)
	size, err := io.Copy(io.Discard, text)
	require.ErrorIs(t, err, textfile.ErrInflatesTooFar)
	assert.Less(t, size, int64(300<<20))
}

// Each list is longer than any piece may be, and its end is held back until an entry has come.
func TestWrappersStream(t *testing.T) {
	for name, form := range map[string]struct{ head, each, tail string }{
		"Insights":  {`{"results":[`, insightsRow(event("a")), `],"status":"Complete"}`},
		"Firehose":  {strings.TrimSuffix(record("prod", auditStream), "]}"), `{"message":` + quote(event("a")) + `}`, "]}"},
		"query API": {strings.TrimSuffix(aksTable(), "]}]"), aksRow("a"), "]}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			element := strings.Replace(form.each, `\"u\"`, `\"`+strings.Repeat("u", 2000)+`\"`, 1)
			count := logfile.MaxEntryBytes/len(element) + 100
			stdin, feed := io.Pipe()
			clusters := make(chan string, count+1)
			var first sync.Once
			started := make(chan struct{})
			go func() {
				_, _ = io.WriteString(feed, form.head+strings.Repeat(element+",", count))
				<-started
				_, _ = io.WriteString(feed, element+form.tail)
				feed.Close()
			}()
			reader := logfile.Reader{Stdin: stdin, Problem: func(p logfile.Problem) { t.Error(p.Err) }, Entries: each(func(e logfile.Entry) {
				first.Do(func() { close(started) })
				clusters <- e.Cluster
			})}
			require.NoError(t, reader.Read(t.Context(), []string{"-"}))
			require.Len(t, clusters, count+1)
			for range count + 1 {
				require.Equal(t, "prod", strings.ToLower(<-clusters))
			}
		})
	}
}

func TestAnS3ExportsFolder(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "aws-logs-write-test"), "Permission Check Successful")
	write(t, filepath.Join(folder, "task", auditStream, "000000.gz"), gzipped(lines(stamp+event("a"))))
	write(t, filepath.Join(folder, "task", otherStream, "000000.gz"), gzipped(lines(stamp+klog)))
	got := read(t, nil, folder)
	assert.Equal(t, "a@1 Other@1", got.summary())
	assert.Equal(t, logfile.AWS, got.notes[0].Cloud)
}
