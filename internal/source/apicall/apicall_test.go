package apicall_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/auditlog"
	"github.com/nodefall/nodefall/internal/source/gkelog"
)

const (
	canary     = "canary-that-must-not-leak"
	kubeSystem = "system:serviceaccount:kube-system:"
	stamp      = "2026-03-03T02:13:11.5Z"
)

var created = time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)

// call is a request about the Pod shop/web-1, which both kinds of log can hold.
type call struct {
	user, verb, subresource string
	request, response       string
	// http, grpc and message are set for a call that failed.
	http, grpc int
	message    string
	dryRun     bool
}

func (c call) name() string {
	if c.verb == "deletecollection" || c.verb == "create" && c.subresource == "" {
		return ""
	}
	return "web-1"
}

func (c call) gkeEntry() string {
	method := strings.ReplaceAll("io.k8s.core.v1.pods."+c.subresource+"."+c.verb, "..", ".")
	resource := strings.TrimRight("core/v1/namespaces/shop/pods/"+c.name()+"/"+c.subresource, "/")
	return fmt.Sprintf(`{"insertId":"1","logName":"projects/acme/logs/cloudaudit.googleapis.com%%2Factivity","timestamp":%q,
		"resource":{"type":"k8s_cluster","labels":{"project_id":"acme","location":"eu","cluster_name":"prod"}},
		"labels":{"command.gke.io/dryRun":"%t"},
		"protoPayload":{"methodName":%q,"resourceName":%q,"authenticationInfo":{"principalEmail":%q},
		"status":{"code":%d,"message":%q},"request":%s,"response":%s}}`,
		stamp, c.dryRun, method, resource, c.user, c.grpc, c.message, cmp.Or(c.request, "{}"), cmp.Or(c.response, "{}"))
}

func (c call) auditEvent() string {
	uri := "/api/v1/namespaces/shop/pods"
	if c.dryRun {
		uri += "?dryRun=All"
	}
	return fmt.Sprintf(`{"auditID":"1","stage":"ResponseComplete","verb":%q,"requestURI":%q,"requestReceivedTimestamp":%q,
		"user":{"username":%q},"objectRef":{"resource":"pods","subresource":%q,"namespace":"shop","name":%q},
		"responseStatus":{"code":%d,"message":%q},"requestObject":%s,"responseObject":%s}`,
		c.verb, uri, stamp, c.user, c.subresource, c.name(), cmp.Or(c.http, 200), c.message, cmp.Or(c.request, "{}"), cmp.Or(c.response, "{}"))
}

// parse requires that both logs give the same facts, with nothing of the canary in them.
func (c call) parse(t *testing.T) fact.Parsed {
	t.Helper()
	fromGKE, err := gkelog.Parse([]byte(c.gkeEntry()))
	require.NoError(t, err)
	decoded, err := auditlog.Decode([]byte(c.auditEvent()), fact.Cluster{Project: "acme", Location: "eu", Name: "prod"})
	require.NoError(t, err)
	fromAudit, err := decoded.Parse()
	require.NoError(t, err)
	require.Len(t, fromAudit.Facts, len(fromGKE.Facts))
	for i := range fromAudit.Facts {
		fromAudit.Facts[i].ID = fromGKE.Facts[i].ID
	}
	require.Equal(t, fromGKE, fromAudit)
	encoded, err := json.Marshal(fromGKE)
	require.NoError(t, err)
	require.NotContains(t, string(encoded), canary)
	return fromGKE
}

func (c call) onlyFact(t *testing.T) fact.Fact {
	t.Helper()
	facts := c.parse(t).Facts
	require.Len(t, facts, 1)
	return facts[0]
}

func pod(ownerKind, ownerName, labels, restartPolicy string) string {
	return fmt.Sprintf(`{"kind":"Pod","metadata":{"namespace":"shop","name":"web-1","uid":"u","creationTimestamp":"2026-03-03T02:00:00Z",
		"labels":{%s},"ownerReferences":[{"kind":%q,"name":%q,"controller":true}]},
		"spec":{"restartPolicy":%q,"containers":[{"env":[{"name":"E","value":%q}]}]}}`, labels, ownerKind, ownerName, restartPolicy, canary)
}

var webPod = pod("ReplicaSet", "web-abc", `"pod-template-hash":"abc"`, "Always")

func TestOwners(t *testing.T) {
	const chart = `"app.kubernetes.io/name":"shop","app.kubernetes.io/instance":"eu","app.kubernetes.io/component":"api"`
	for object, want := range map[string]fact.Owner{
		pod("ReplicaSet", "web-abc", chart+`,"pod-template-hash":"abc"`, "Always"): {
			Kind: fact.Deployment, Name: "web", Template: "abc", App: "shop/api", Instance: "eu", Component: "api",
		},
		pod("ReplicaSet", "web-abc", chart+`,"rollouts-pod-template-hash":"abc"`, ""): {Kind: fact.Rollout, Name: "web", Template: "abc"},
		pod("ReplicaSet", "web-abc", `"rollouts-pod-template-hash":"other"`, ""):      {Kind: fact.ReplicaSet, Name: "web-abc"},
		pod("StatefulSet", "db", chart, "Always"):                                     {Kind: fact.StatefulSet, Name: "db"},
		pod("Cluster", "pg", "", "Always"):                                            {Kind: "Cluster", Name: "pg"},
		pod("Job", "backup", "", "OnFailure"):                                         {Kind: "Job", Name: "backup", RunsToCompletion: true},
		pod("Pipeline", "build", "", "Never"):                                         {Kind: "Pipeline", Name: "build", RunsToCompletion: true},
	} {
		assert.Equal(t, &fact.Pod{Owner: want}, call{verb: "create", response: object}.onlyFact(t).Pod)
	}
}

func TestTheSchedulersCauses(t *testing.T) {
	for reasons, want := range map[string]fact.SchedulingCauses{
		"2 Insufficient cpu, 1 Insufficient nvidia.com/gpu": {NoRoom: true},
		"3 Too many pods":                                              {NoRoom: true},
		"no nodes available to schedule pods":                          {NoRoom: true},
		"3 node(s) didn't have free ports for the requested pod ports": {NoRoom: true},
		"3 node(s) didn't match Pod's node affinity/selector":          {SelectorOrAffinity: true},
		"3 node(s) didn't match pod anti-affinity rules":               {SelectorOrAffinity: true},
		"3 node(s) didn't match pod topology spread constraints":       {SelectorOrAffinity: true},
		"3 node(s) had untolerated taint {affinity: gpu}":              {Taint: true},
		"3 node(s) were unschedulable":                                 {Taint: true},
		"3 node(s) had volume node affinity conflict":                  {VolumeZone: true},
		"3 node(s) didn't match PersistentVolume's node affinity":      {VolumeZone: true},
		"3 node(s) had no available volume zone":                       {VolumeZone: true},
		"pod has unbound immediate PersistentVolumeClaims":             {},
		"1 node(s) had volume node affinity conflict, 1 node(s) had untolerated taint(s), 1 node(s) didn't match pod affinity rules": {
			VolumeZone: true, Taint: true, SelectorOrAffinity: true,
		},
	} {
		message := "0/3 nodes are available: " + reasons + ". " + canary + ", preemption: 0/3 nodes are available: 3 Insufficient memory."
		// Only the first patch has the status.
		for _, status := range []string{`"status":"False","reason":"Unschedulable",`, ""} {
			patch := fmt.Sprintf(`{"status":{"conditions":[{"type":"PodScheduled",%s"message":%q}]}}`, status, message)
			f := call{user: "system:kube-scheduler", verb: "patch", subresource: "status", request: patch, response: webPod}.onlyFact(t)
			assert.Equal(t, &fact.Pod{Held: fact.Unschedulable, Causes: want}, f.Pod, reasons)
			assert.Equal(t, "u", f.UID)
		}
	}
}

func TestAScheduledPodIsNotHeld(t *testing.T) {
	for _, condition := range []string{`"status":"True"`, `"observedGeneration":2`, `"message":null`} {
		patch := `{"status":{"conditions":[{"type":"PodScheduled",` + condition + `}]}}`
		assert.Equal(t, fact.Irrelevant, call{verb: "patch", subresource: "status", request: patch}.parse(t).Ignored)
	}
}

func TestWaitingContainers(t *testing.T) {
	for reason, want := range map[string]fact.Obstacle{
		"ErrImagePull": fact.ImagePull, "ImagePullBackOff": fact.ImagePull, "InvalidImageName": fact.ImagePull, "ErrImageNeverPull": fact.ImagePull,
		"CrashLoopBackOff": fact.CrashLoop, "RunContainerError": fact.CrashLoop,
		"CreateContainerConfigError": fact.BadConfig, "CreateContainerError": fact.BadConfig,
		"ContainerCreating": "", "PodInitializing": "", canary: "",
	} {
		for _, list := range []string{"containerStatuses", "initContainerStatuses"} {
			patch := fmt.Sprintf(`{"metadata":{"uid":"u"},"status":{%q:[{"state":{"running":{}}},{"state":{"waiting":{"reason":%q,"message":%q}}}]}}`, list, reason, canary)
			c := call{user: "system:node:n1", verb: "patch", subresource: "status", request: patch}
			if want == "" {
				assert.Empty(t, c.parse(t).Facts, reason)
			} else {
				assert.Equal(t, &fact.Pod{Node: "n1", Held: want}, c.onlyFact(t).Pod, reason)
			}
		}
	}
}

func TestWhoseDeletesAreUnwanted(t *testing.T) {
	for user, want := range map[string]bool{
		kubeSystem + "replicaset-controller": true, kubeSystem + "generic-garbage-collector": true, kubeSystem + "namespace-controller": true,
		kubeSystem + "pod-garbage-collector": false, "system:serviceaccount:shop:replicaset-controller": false,
		"system:node:n1": false, "admin@example.com": false,
	} {
		for _, c := range []call{
			{verb: "delete", response: webPod},
			{verb: "delete", response: strings.Replace(webPod, `"uid"`, `"deletionGracePeriodSeconds":30,"uid"`, 1)},
			{verb: "delete"},
			{verb: "deletecollection", response: `{"items":[` + webPod + `]}`},
		} {
			c.user = user
			assert.Equal(t, want, c.onlyFact(t).Pod.Unwanted, user)
		}
		assert.False(t, call{user: user, verb: "create", subresource: "eviction"}.onlyFact(t).Pod.Unwanted)
	}
	assert.True(t, call{user: kubeSystem + "namespace-controller", verb: "deletecollection"}.onlyFact(t).Pod.Unwanted)
}

func TestAStatefulSetRetiresOnlyAPodThatHasNotFailed(t *testing.T) {
	for phase, want := range map[string]bool{"Running": true, "Failed": false} {
		response := `{"kind":"Pod","metadata":{"name":"db-0","uid":"u1"},"status":{"phase":"` + phase + `"}}`
		pod := call{user: kubeSystem + "statefulset-controller", verb: "delete", response: response}.onlyFact(t).Pod
		assert.Equal(t, want, pod.Retired, phase)
		assert.False(t, pod.Unwanted, phase)
	}
}

func TestADeletedPodSaysWhenItWasCreated(t *testing.T) {
	assert.Equal(t, created, call{verb: "delete", response: webPod}.onlyFact(t).Pod.Created)
}

func TestRefusedCreates(t *testing.T) {
	for _, c := range []call{
		{http: 403, grpc: 7, message: `pods "web-1" is forbidden: exceeded quota: `},
		{http: 400, grpc: 3, message: `admission webhook "policy" denied the request: `},
		{http: 422, grpc: 3, message: `Pod "web-1" is invalid: `},
		{http: 500, grpc: 13, message: `Internal error occurred: failed calling webhook "policy": `},
		{http: 500, grpc: 13, response: `{"kind":"Status","status":"Failure","message":"failed calling webhook"}`},
	} {
		c.verb, c.request = "create", webPod
		c.message += canary
		f := c.onlyFact(t)
		assert.Equal(t, fact.Refusal(f, fact.Owner{Kind: fact.Deployment, Name: "web", Template: "abc"}), f, c.message)
		assert.Equal(t, "shop", f.Namespace)
	}
}

func TestOtherFailuresAreNoRefusals(t *testing.T) {
	for name, c := range map[string]call{
		"exists":          {http: 409, grpc: 10, message: `pods "web-1" already exists`},
		"throttled":       {http: 429, grpc: 8, message: "Too many requests"},
		"etcd":            {http: 500, grpc: 13, message: "etcdserver: request timed out"},
		"namespace going": {http: 403, grpc: 7, message: `pods "web-" is forbidden: unable to create new content in namespace shop because it is being terminated`},
		"dry run":         {http: 403, grpc: 7, dryRun: true},
		"job":             {http: 403, grpc: 7, request: pod("Job", "backup", "", "Never")},
		"no body":         {http: 403, grpc: 7, request: "{}"},
		"eviction":        {http: 403, grpc: 7, subresource: "eviction"},
		"delete":          {http: 403, grpc: 7, verb: "delete"},
	} {
		c.verb, c.request = cmp.Or(c.verb, "create"), cmp.Or(c.request, webPod)
		assert.Equal(t, fact.Parsed{Ignored: fact.FailedCall}, c.parse(t), name)
	}
}

// The parsers reuse their memory, and the caller its buffer.
func TestAnEntryLeavesNothingToTheNext(t *testing.T) {
	const full = `{"metadata":{"uid":"u"},"status":{"conditions":[{"type":"Ready","status":"True"},{"type":"PodScheduled","status":"False"}],
		"containerStatuses":[{"state":{"waiting":{"reason":"CrashLoopBackOff"}}}]}}`
	const sparse = `{"metadata":{"uid":"u"},"status":{"phase":"Running","conditions":[{"type":"Ready"},{}],"containerStatuses":[{}]}}`
	for name, parse := range map[string]func(call) (fact.Parsed, error){
		"GKE": func(c call) (fact.Parsed, error) {
			entry := []byte(c.gkeEntry())
			defer clear(entry)
			return gkelog.Parse(entry)
		},
		"upstream": func(c call) (fact.Parsed, error) {
			event := []byte(c.auditEvent())
			defer clear(event)
			parsed, _, err := auditlog.ParseWithSightings(event, fact.Cluster{Project: "acme", Location: "eu", Name: "prod"}, false)
			return parsed, err
		},
	} {
		var last fact.Parsed
		for _, request := range []string{full, sparse} {
			var err error
			last, err = parse(call{user: "system:node:n1", verb: "patch", subresource: "status", request: request})
			require.NoError(t, err, name)
		}
		require.Len(t, last.Facts, 1, name)
		assert.Equal(t, "web-1", last.Facts[0].Name, name)
		assert.Equal(t, &fact.Pod{Node: "n1", Running: true}, last.Facts[0].Pod, name)
	}
}
