// Package gkelog parses Cloud Logging entries: GKE's audit log and Compute
// Engine's system events.
package gkelog

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/apicall"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
)

// clockSkew is how far an entry's timestamp may lead its arrival in Logging.
const clockSkew = time.Minute

var lossCauses = map[string]fact.Cause{
	"compute.instances.preempted": fact.SpotPreemption,
	"compute.instances.hostError": fact.HostError,
}

// httpCodes translates the gRPC codes with which a create or an eviction can be refused.
var httpCodes = map[apicall.Number]int{
	2:  http.StatusInternalServerError, // UNKNOWN
	3:  http.StatusBadRequest,          // INVALID_ARGUMENT
	7:  http.StatusForbidden,           // PERMISSION_DENIED
	8:  http.StatusTooManyRequests,     // RESOURCE_EXHAUSTED
	9:  http.StatusUnprocessableEntity, // FAILED_PRECONDITION
	10: http.StatusConflict,            // ABORTED
	13: http.StatusInternalServerError, // INTERNAL
}

type entry struct {
	LogName   string `json:"logName"`
	InsertID  string `json:"insertId"`
	Timestamp string `json:"timestamp"`
	Received  string `json:"receiveTimestamp"`
	Resource  struct {
		Labels struct {
			Project  string `json:"project_id"`
			Location string `json:"location"`
			Cluster  string `json:"cluster_name"`
			Zone     string `json:"zone"`
		} `json:"labels"`
	} `json:"resource"`
	Labels struct {
		DryRun    *string `json:"command.gke.io/dryRun"`
		Truncated string  `json:"audit.k8s.io/truncated"`
	} `json:"labels"`
	Split   *struct{} `json:"split"`
	Payload struct {
		Method       string `json:"methodName"`
		ResourceName string `json:"resourceName"`
		Caller       struct {
			Principal string `json:"principalEmail"`
		} `json:"authenticationInfo"`
		Metadata struct {
			Agent string `json:"callerSuppliedUserAgent"`
		} `json:"requestMetadata"`
		Status struct {
			Code    apicall.Number `json:"code"`
			Message string         `json:"message"`
		} `json:"status"`
		Request  *apicall.Object `json:"request"`
		Response *apicall.Object `json:"response"`
	} `json:"protoPayload"`

	// call is where Request and Response are decoded to.
	call apicall.Call
}

// entries spares the garbage collector a large value for each line of a log.
var entries = sync.Pool{New: func() any { return new(entry) }}

// Parse returns the facts in one LogEntry. An error means that the entry is
// malformed, and never quotes it.
func Parse(data []byte) (fact.Parsed, error) {
	e := entries.Get().(*entry)
	defer e.recycle()
	return e.parse(data)
}

// ParseWithSightings is Parse, and also returns what the entry shows of lost Nodes.
// Only a snapshot's rollback needs the Pods' pasts.
func ParseWithSightings(data []byte, withPasts bool) (fact.Parsed, []drainsigns.Sighting, error) {
	e := entries.Get().(*entry)
	defer e.recycle()
	parsed, err := e.parse(data)
	if err != nil || e.Resource.Labels.Cluster == "" {
		return parsed, nil, err
	}
	if withPasts {
		parsed.Pasts = e.call.Pasts(parsed.Facts)
	}
	if e.call.At.IsZero() && e.call.Resource != "" {
		// It holds no facts, so that a bad time is no fault. It only gives no sightings.
		if at, err := fact.ParseTime(e.Timestamp); err == nil {
			e.describeCall(at)
		}
	}
	return parsed, drainsigns.Sightings(&e.call, parsed.Facts, func() drainsigns.Bodies { return e.bodies(data) }), nil
}

func (e *entry) recycle() {
	request, response := e.call.Request.Room(), e.call.Response.Room()
	*e = entry{}
	e.call.Request.Use(request)
	e.call.Response.Use(response)
	entries.Put(e)
}

func (e *entry) parse(data []byte) (fact.Parsed, error) {
	call := &e.call
	e.Payload.Request, e.Payload.Response = &call.Request, &call.Response
	// The strings point into data until fact.ValidateAndCopy copies the few that are kept.
	if json.UnmarshalWithOption(data, e, json.DecodeNoCopyString()) != nil {
		return parseMisfit(data)
	}
	if e.Payload.Method == "" {
		if e.LogName == "" && e.InsertID == "" {
			return fact.Parsed{}, errors.New("not a log entry")
		}
		return fact.Parsed{Ignored: fact.NotAudit}, nil
	}
	call.Verb, call.Resource, call.Subresource = splitMethod(e.Payload.Method)
	cause, isLoss := lossCauses[e.Payload.Method]
	if !isLoss && !call.Relevant() {
		return fact.Parsed{Ignored: fact.Irrelevant}, nil
	}
	at, err := fact.ParseTime(e.Timestamp)
	if err != nil {
		return fact.Parsed{}, err
	}
	if isLoss {
		return e.loss(e.id(at), at, cause)
	}
	e.describeCall(at)
	return e.parseCall()
}

func (e *entry) id(at time.Time) string {
	inLog := e.InsertID
	if inLog == "" { // An export that was cut down to a few fields may lack it.
		inLog = e.Payload.Method + e.Payload.ResourceName
	}
	return fact.NewEntryID(e.LogName, inLog, at)
}

// bodies gives none for a part of a split entry, whose bodies are cut.
func (e *entry) bodies(data []byte) drainsigns.Bodies {
	var whole struct {
		Payload struct {
			Request  json.RawMessage `json:"request"`
			Response json.RawMessage `json:"response"`
		} `json:"protoPayload"`
	}
	if e.Split != nil || json.Unmarshal(data, &whole) != nil {
		return drainsigns.Bodies{}
	}
	return drainsigns.Bodies{Request: whole.Payload.Request, Response: whole.Payload.Response}
}

// parseMisfit judges an entry that did not decode: other services give our field names other types.
func parseMisfit(data []byte) (fact.Parsed, error) {
	var head struct {
		Payload struct {
			Method string `json:"methodName"`
		} `json:"protoPayload"`
	}
	if json.Unmarshal(data, &head) != nil {
		return fact.Parsed{}, errors.New("not a valid JSON object")
	}
	var call apicall.Call
	call.Verb, call.Resource, call.Subresource = splitMethod(head.Payload.Method)
	if _, isLoss := lossCauses[head.Payload.Method]; isLoss || call.Relevant() {
		return fact.Parsed{}, errors.New("a field has the wrong type")
	}
	return fact.Parsed{Ignored: fact.Irrelevant}, nil
}

// groups are the API groups that we read: how a method begins, and what an upstream event adds to the resource's name.
var groups = []struct{ prefix, suffix string }{
	{"io.k8s.core.v1.", ""},
	{"io.k8s.coordination.v1.", ""},
	{"io.k8s.events.v1.", ".events.k8s.io"},
	{"sh.karpenter.v1.", ".karpenter.sh"},
}

// splitMethod reads a method such as io.k8s.core.v1.pods.binding.create.
func splitMethod(method string) (verb, resource, subresource string) {
	for _, group := range groups {
		rest, ok := strings.CutPrefix(method, group.prefix)
		if last := strings.LastIndexByte(rest, '.'); ok && last >= 0 {
			resource, subresource, _ = strings.Cut(rest[:last], ".")
			return rest[last+1:], resource + group.suffix, subresource
		}
	}
	return "", "", ""
}

// describeCall fills in the call from the entry's envelope.
func (e *entry) describeCall(at time.Time) {
	call, labels := &e.call, &e.Resource.Labels
	call.ID, call.At = e.id(at), at
	call.Cluster = fact.Cluster{
		Project:  cmp.Or(labels.Project, fact.Absent),
		Location: cmp.Or(labels.Location, fact.Absent),
		Name:     labels.Cluster,
	}
	call.User, call.Agent = e.Payload.Caller.Principal, e.Payload.Metadata.Agent
	call.Namespace, call.Name = objectOf(e.Payload.ResourceName)
	call.Failed = e.Payload.Status.Code != 0
	if call.Failed {
		call.Failure = apicall.Failure{Code: httpCodes[e.Payload.Status.Code], Message: e.Payload.Status.Message}
	}
	call.DryRun = e.Labels.DryRun != nil && *e.Labels.DryRun != "false"
	call.Truncated = e.Labels.Truncated == "true" || e.Split != nil
	if e.Split != nil {
		// A part's bodies may end in the middle of a string. Only a sign of a dry run is safe to keep.
		call.Request, call.Response = apicall.Object{DeleteOptions: apicall.DeleteOptions{DryRun: call.Request.DryRun}}, apicall.Object{}
	}
}

func (e *entry) parseCall() (fact.Parsed, error) {
	call := &e.call
	parsed, err := call.Parse()
	parsed.Split = e.Split != nil
	if received, err := fact.ParseTime(e.Received); err == nil && call.At.Sub(received) > clockSkew {
		for i := range parsed.Facts {
			parsed.Facts[i].FutureDated = true
		}
	}
	return parsed, err
}

// objectOf reads GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func objectOf(resourceName string) (namespace, name string) {
	_, rest, _ := strings.Cut(resourceName, "/v1/")
	if inner, ok := strings.CutPrefix(rest, "namespaces/"); ok {
		namespace, rest, _ = strings.Cut(inner, "/")
	}
	_, rest, _ = strings.Cut(rest, "/")
	name, _, _ = strings.Cut(rest, "/")
	return namespace, name
}

func (e *entry) loss(id string, at time.Time, cause fact.Cause) (fact.Parsed, error) {
	instances, vm := path.Split(e.Payload.ResourceName)
	zone := e.Resource.Labels.Zone
	if !strings.HasSuffix(instances, "/instances/") || vm == "" || zone == "" || strings.Contains(zone, "/") {
		return fact.Parsed{}, errors.New("the entry names no VM or no zone")
	}
	facts := []fact.Fact{{
		Source:  fact.FromCompute,
		Cluster: fact.UnknownCluster(e.Resource.Labels.Project),
		Name:    vm,
		Event: fact.Event{ID: id, Kind: fact.NodeLost, At: at, Loss: &fact.Loss{
			ID: id, At: at, Cause: cause, Zone: zone, Evidence: strings.Clone(e.Payload.Method),
		}},
	}}
	if err := fact.ValidateAndCopy(facts); err != nil {
		return fact.Parsed{}, err
	}
	return fact.Parsed{Facts: facts}, nil
}
