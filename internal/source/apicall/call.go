package apicall

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Call is one finished request to an API server. A body that was not logged is empty.
type Call struct {
	ID      string
	At      time.Time
	Cluster fact.Cluster
	// User made the call with the program Agent, and may have acted as Impersonated.
	User, Impersonated, Agent string

	Verb, Resource, Subresource string
	Namespace, Name             string
	// UID is the object's, when the log gives it outside the bodies.
	UID string

	Failed, DryRun, Truncated bool
	// Failure says how a failed call failed.
	Failure           Failure
	Request, Response Object
}

type route struct{ verb, resource, subresource string }

// readers holds, for each kind of call that matters, the method that finds its facts.
var readers = map[route]func(*Call) []fact.Fact{
	{"create", "pods", ""}:           (*Call).podCreate,
	{"create", "pods", "binding"}:    (*Call).podBinding,
	{"create", "bindings", ""}:       (*Call).podBinding,
	{"patch", "pods", "status"}:      (*Call).podStatus,
	{"update", "pods", "status"}:     (*Call).podStatus,
	{"patch", "pods", ""}:            (*Call).podPatch,
	{"update", "pods", ""}:           (*Call).podPatch,
	{"create", "pods", "eviction"}:   (*Call).podEviction,
	{"delete", "pods", ""}:           (*Call).podDelete,
	{"deletecollection", "pods", ""}: (*Call).podDeleteCollection,
	{"create", "nodes", ""}:          (*Call).nodeCreate,
	{"delete", "nodes", ""}:          (*Call).nodeDelete,
	{"patch", "nodes", ""}:           (*Call).nodePatch,
	{"update", "nodes", ""}:          (*Call).nodePatch,
	{"update", "leases", ""}:         (*Call).pulse,
}

func (c *Call) reader() func(*Call) []fact.Fact {
	return readers[route{c.Verb, c.Resource, c.Subresource}]
}

// Relevant reports whether calls with this verb and resource can hold facts.
func (c *Call) Relevant() bool { return c.reader() != nil }

// Parse returns the facts in the call. An error means that the entry is malformed.
func (c *Call) Parse() (fact.Parsed, error) {
	read := c.reader()
	switch {
	case read == nil:
		return fact.Parsed{Ignored: fact.Irrelevant}, nil
	case c.isRefusedCreate():
		read = (*Call).podRefusal
	case c.Failed:
		return fact.Parsed{Ignored: fact.FailedCall}, nil
	case c.IsDryRun():
		return fact.Parsed{Ignored: fact.DryRun}, nil
	}
	parsed := fact.Parsed{Facts: read(c), Truncated: c.Truncated}
	if len(parsed.Facts) == 0 {
		parsed.Ignored = fact.Irrelevant
		if c.Truncated {
			parsed.Ignored = fact.Truncated
		}
	}
	for _, f := range parsed.Facts {
		needsName := (f.Kind.AboutPod() || f.Kind.AboutNode()) && c.Verb != "deletecollection"
		if f.Kind.AboutPod() && f.Namespace == "" || needsName && f.Name == "" {
			return fact.Parsed{}, errors.New("the call names no object")
		}
	}
	if err := fact.ValidateAndCopy(parsed.Facts); err != nil {
		return fact.Parsed{}, err
	}
	return parsed, nil
}

// IsDryRun reports whether the call asked to change nothing.
func (c *Call) IsDryRun() bool {
	return c.DryRun || len(c.Request.DryRun) > 0 || len(c.Request.Eviction.DryRun) > 0
}

func (c *Call) fact(kind fact.Kind, uid string) fact.Fact {
	return fact.Fact{
		Source:    fact.FromLog,
		Cluster:   c.Cluster,
		Namespace: cmp.Or(c.Namespace, c.Response.Metadata.Namespace, c.Request.Metadata.Namespace),
		Name:      cmp.Or(c.Name, c.Response.Metadata.Name, c.Request.Metadata.Name),
		Event:     fact.Event{ID: c.ID, Kind: kind, At: c.At, UID: cmp.Or(uid, c.UID)},
	}
}

// Kubelet is the name of the Node that made the call, if one did.
func (c *Call) Kubelet() string {
	if node, ok := strings.CutPrefix(c.User, "system:node:"); ok {
		return node
	}
	return ""
}

func (c *Call) pulse() []fact.Fact { return c.feedFact(fact.Pulse) }

// feedFact is about the log itself, and names no object.
func (c *Call) feedFact(kind fact.Kind) []fact.Fact {
	return []fact.Fact{{Source: fact.FromLog, Cluster: c.Cluster, Event: fact.Event{ID: c.ID, Kind: kind, At: c.At}}}
}

func (c *Call) nodeCreate() []fact.Fact {
	f := c.fact(fact.NodeCreated, c.Response.Metadata.UID)
	if f.Name = cmp.Or(f.Name, c.Kubelet()); f.Name == "" && c.Truncated {
		return nil
	}
	if f.UID != "" {
		f.Node = c.Response.DescribeNode()
	}
	return []fact.Fact{f}
}

func (c *Call) nodeDelete() []fact.Fact {
	if len(c.Response.Metadata.Finalizers) > 0 {
		return nil // The Node stays until a patch removes its last finalizer.
	}
	f := c.fact(fact.NodeDeleted, cmp.Or(c.Response.Details.UID, c.Response.Metadata.UID, c.Request.Preconditions.UID))
	f.Name = cmp.Or(f.Name, c.Response.Details.Name)
	return []fact.Fact{f}
}

func (c *Call) nodePatch() []fact.Fact {
	if c.Response.Metadata.Deletion == "" {
		return nil
	}
	return c.nodeDelete()
}
