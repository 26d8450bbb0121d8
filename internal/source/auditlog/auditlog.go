// Package auditlog parses upstream audit.k8s.io/v1 events.
package auditlog

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"strings"
	"sync"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/apicall"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
)

type head struct {
	AuditID string `json:"auditID"`
	Stage   string `json:"stage"`
	Verb    string `json:"verb"`
	Object  struct {
		Group       string `json:"apiGroup"`
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
		UID         string `json:"uid"`
	} `json:"objectRef"`
}

type event struct {
	head
	URI      string `json:"requestURI"`
	Received string `json:"requestReceivedTimestamp"`
	Finished string `json:"stageTimestamp"`
	User     struct {
		Name string `json:"username"`
	} `json:"user"`
	Impersonated struct {
		Name string `json:"username"`
	} `json:"impersonatedUser"`
	Agent  string `json:"userAgent"`
	Status struct {
		Code    apicall.Number    `json:"code"`
		Message string            `json:"message"`
		Details apicall.Reference `json:"details"`
	} `json:"responseStatus"`
	Annotations struct {
		Truncated string `json:"audit.k8s.io/truncated"`
	} `json:"annotations"`
	Request  *apicall.Object `json:"requestObject"`
	Response *apicall.Object `json:"responseObject"`

	// call is where Request and Response are decoded to.
	call apicall.Call
}

// events spares the garbage collector a large value for each line of a log.
var events = sync.Pool{New: func() any { return new(event) }}

func (e *event) recycle() {
	e.reset()
	events.Put(e)
}

func (e *event) reset() {
	request, response := e.call.Request.Room(), e.call.Response.Room()
	*e = event{}
	e.call.Request.Use(request)
	e.call.Response.Use(response)
}

// body leaves its object empty for a JSON patch, which is a list of operations.
type body struct {
	object *apicall.Object
	// skipped is true where AKS logged a word in place of a large body.
	skipped bool
}

func (b *body) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		b.skipped = string(data) == `"skipped-too-big-size-object"`
		return nil
	}
	return json.Unmarshal(data, b.object)
}

// IsEvent reports whether data is an audit event rather than a Cloud Logging entry.
func IsEvent(data []byte) bool {
	// A Cloud Logging entry shows itself within its first bytes. An event is searched to its end, which is quick for a rare letter.
	hasInsertID := bytes.Contains(data, []byte(`Id"`)) && bytes.Contains(data, []byte(`"insertId"`))
	return !hasInsertID && bytes.Contains(data, []byte(`"auditID"`))
}

// Decode reads one event of the given cluster, to a call whose strings may point into data. A stage other
// than the last gives a call that is not relevant. An error means that the event is malformed, and never quotes it.
func Decode(data []byte, cluster fact.Cluster) (*apicall.Call, error) {
	return new(event).decode(data, cluster)
}

func (e *event) decode(data []byte, cluster fact.Cluster) (*apicall.Call, error) {
	call := &e.call
	if !e.unmarshal(data) {
		return decodeMisfit(data)
	}
	at, err := fact.ParseTime(cmp.Or(e.Received, e.Finished))
	if err != nil {
		return nil, err
	}
	e.describe(call)
	call.ID = fact.NewEntryID(cluster.String(), e.AuditID, at)
	call.At, call.Cluster, call.User = at, cluster, e.User.Name
	call.Impersonated, call.Agent = e.Impersonated.Name, e.Agent
	call.Failed = e.Status.Code >= 300
	if call.Failed {
		call.Failure = apicall.Failure{Code: int(e.Status.Code), Message: e.Status.Message}
	}
	call.DryRun = asksForDryRun(e.URI)
	call.Truncated = call.Truncated || e.Annotations.Truncated == "true"
	if call.Resource == "nodes" && call.Verb == "delete" {
		call.UID = e.Status.Details.UID // kept even at Metadata level
	}
	return call, nil
}

// unmarshal first takes both bodies for objects, as nearly all are. That reads them once, and the other way twice.
func (e *event) unmarshal(data []byte) (fits bool) {
	e.Request, e.Response = &e.call.Request, &e.call.Response
	if json.UnmarshalWithOption(data, e, json.DecodeNoCopyString()) == nil {
		return true
	}
	e.reset()
	anyBodies := struct {
		*event
		Request  body `json:"requestObject"`
		Response body `json:"responseObject"`
	}{e, body{object: &e.call.Request}, body{object: &e.call.Response}}
	err := json.Unmarshal(data, &anyBodies)
	e.call.Truncated = anyBodies.Request.skipped || anyBodies.Response.skipped
	return err == nil
}

// decodeMisfit judges an event that did not decode: other resources give our field names other types.
func decodeMisfit(data []byte) (*apicall.Call, error) {
	var h head
	if json.Unmarshal(data, &h) != nil {
		return nil, errors.New("not a valid JSON object")
	}
	call := new(apicall.Call)
	if h.describe(call); call.Relevant() {
		return nil, errors.New("a field has the wrong type")
	}
	return call, nil
}

func asksForDryRun(uri string) bool {
	_, rawQuery, hasQuery := strings.Cut(uri, "?")
	if !hasQuery {
		return false
	}
	query, _ := url.ParseQuery(rawQuery) // The parameters that do parse are enough.
	return query.Has("dryRun")
}

// ParseWithSightings returns an event's facts, and what it shows of lost Nodes.
// Only a snapshot's rollback needs the Pods' pasts.
func ParseWithSightings(data []byte, cluster fact.Cluster, withPasts bool) (fact.Parsed, []drainsigns.Sighting, error) {
	e := events.Get().(*event)
	defer e.recycle()
	call, err := e.decode(data, cluster)
	if err != nil {
		return fact.Parsed{}, nil, err
	}
	parsed, err := call.Parse()
	if withPasts {
		parsed.Pasts = call.Pasts(parsed.Facts)
	}
	return parsed, drainsigns.Sightings(call, parsed.Facts, func() drainsigns.Bodies { return bodiesOf(data) }), err
}

func bodiesOf(data []byte) drainsigns.Bodies {
	var e struct {
		Request  json.RawMessage `json:"requestObject"`
		Response json.RawMessage `json:"responseObject"`
		Status   json.RawMessage `json:"responseStatus"`
	}
	_ = json.Unmarshal(data, &e) // Decode has read the same bytes.
	return drainsigns.Bodies(e)
}

// describe says what a call did to which object, unless it has not finished.
func (h *head) describe(call *apicall.Call) {
	if h.Stage != "ResponseComplete" {
		return
	}
	call.Verb, call.Resource, call.Subresource = h.Verb, h.Object.Resource, h.Object.Subresource
	if group := h.Object.Group; group != "" && group != "coordination.k8s.io" {
		call.Resource += "." + group // Other groups have their own "nodes" and "pods".
	}
	call.Namespace, call.Name, call.UID = h.Object.Namespace, h.Object.Name, h.Object.UID
}
