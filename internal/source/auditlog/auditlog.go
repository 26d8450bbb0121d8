// Package auditlog parses upstream audit.k8s.io/v1 events.
package auditlog

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"strings"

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
	Request  body `json:"requestObject"`
	Response body `json:"responseObject"`
}

// body is empty for a JSON patch, which is a list of operations.
type body struct {
	apicall.Object
	// skipped is true where AKS logged a word in place of a large body.
	skipped bool
}

func (b *body) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		b.skipped = string(data) == `"skipped-too-big-size-object"`
		return nil
	}
	return json.Unmarshal(data, &b.Object)
}

// IsEvent reports whether data is an audit event rather than a Cloud Logging entry.
func IsEvent(data []byte) bool {
	// A Cloud Logging entry shows itself within its first bytes, which spares a scan of the rest.
	return !bytes.Contains(data, []byte(`"insertId"`)) && bytes.Contains(data, []byte(`"auditID"`))
}

// Decode reads one event of the given cluster. A stage other than the last gives
// a call that is not relevant. An error means that the event is malformed, and
// never quotes it.
func Decode(data []byte, cluster fact.Cluster) (*apicall.Call, error) {
	var e event
	if json.Unmarshal(data, &e) != nil {
		// Other resources give our field names other types.
		var h head
		if json.Unmarshal(data, &h) != nil {
			return nil, errors.New("not a valid JSON object")
		}
		if h.call().Relevant() {
			return nil, errors.New("a field has the wrong type")
		}
		return h.call(), nil
	}
	at, err := fact.ParseTime(cmp.Or(e.Received, e.Finished))
	if err != nil {
		return nil, err
	}
	_, rawQuery, _ := strings.Cut(e.URI, "?")
	query, _ := url.ParseQuery(rawQuery) // The parameters that do parse are enough.

	call := e.call()
	call.ID = fact.NewEntryID(cluster.String(), e.AuditID, at)
	call.At, call.Cluster, call.User = at, cluster, e.User.Name
	call.Impersonated, call.Agent = e.Impersonated.Name, e.Agent
	call.Failed = e.Status.Code >= 300
	if call.Failed {
		call.Failure = apicall.Failure{Code: int(e.Status.Code), Message: e.Status.Message}
	}
	call.DryRun = query.Has("dryRun")
	call.Truncated = e.Annotations.Truncated == "true" || e.Request.skipped || e.Response.skipped
	call.Request, call.Response = e.Request.Object, e.Response.Object
	if call.Resource == "nodes" && call.Verb == "delete" {
		call.UID = e.Status.Details.UID // kept even at Metadata level
	}
	return call, nil
}

// ParseWithSightings returns an event's facts, and what it shows of lost Nodes.
// Only a snapshot's rollback needs the Pods' pasts.
func ParseWithSightings(data []byte, cluster fact.Cluster, withPasts bool) (fact.Parsed, []drainsigns.Sighting, error) {
	call, err := Decode(data, cluster)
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

func (h *head) call() *apicall.Call {
	if h.Stage != "ResponseComplete" {
		return &apicall.Call{}
	}
	resource := h.Object.Resource
	if group := h.Object.Group; group != "" && group != "coordination.k8s.io" {
		resource += "." + group // Other groups have their own "nodes" and "pods".
	}
	return &apicall.Call{
		Verb: h.Verb, Resource: resource, Subresource: h.Object.Subresource,
		Namespace: h.Object.Namespace, Name: h.Object.Name, UID: h.Object.UID,
	}
}
