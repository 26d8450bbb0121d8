package manifest

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/util/json"
)

// The annotations by which an object speaks to `check`.
const (
	IgnoreAnnotation = "nodefall/ignore"
	FloorAnnotation  = "nodefall/floor"
)

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string {
	if r.Name == "" {
		return r.Kind
	}
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Meta is what every object has.
type Meta struct {
	Ref
	Position
	// Stored marks an object from an API server, live or dumped, whose defaults are filled in.
	Stored bool
	// Ignore lists the rules that IgnoreAnnotation silences.
	Ignore []string
	// Floor is the text of FloorAnnotation.
	Floor string

	lines lineIndex
	// partial marks an object that is usable alone, but is a patch beside a fuller one.
	partial bool
	// mayRepeat marks a name that other objects can have too, such as a generateName.
	mayRepeat bool
}

func (m *Meta) meta() *Meta { return m }

// At returns the position of a field such as "spec.budgets.0.nodes" or, if the
// object lacks it, of the nearest field above.
func (m *Meta) At(path string) Position {
	position := m.Position
	position.Line = cmp.Or(m.lines.find(path), m.Line)
	return position
}

// object is an object of a known kind, before its spec is decoded.
type object struct {
	Meta
	version     string
	labels      map[string]string
	annotations map[string]string
	controller  Ref
	json        []byte
}

type kind struct {
	groups        []string
	clusterScoped bool
	// decode returns nil for an object that another one stands for.
	decode func(*object) (record, error)
}

var kinds = map[string]kind{
	KindDeployment:            {groups: []string{"apps", "extensions"}, decode: decodeWorkload},
	KindStatefulSet:           {groups: []string{"apps"}, decode: decodeWorkload},
	KindDaemonSet:             {groups: []string{"apps", "extensions"}, decode: decodeWorkload},
	KindReplicaSet:            {groups: []string{"apps", "extensions"}, decode: decodeWorkload},
	"ReplicationController":   {groups: []string{""}, decode: decodeWorkload},
	KindRollout:               {groups: []string{"argoproj.io"}, decode: decodeWorkload},
	KindJob:                   {groups: []string{"batch"}, decode: decodeWorkload},
	KindCronJob:               {groups: []string{"batch"}, decode: decodeWorkload},
	KindPod:                   {groups: []string{""}, decode: decodePod},
	KindKnativeService:        {groups: []string{knativeGroup}, decode: decodeKnativeService},
	"Service":                 {groups: []string{""}, decode: decodeService},
	"HorizontalPodAutoscaler": {groups: []string{"autoscaling"}, decode: decodeHPA},
	"ScaledObject":            {groups: []string{"keda.sh"}, decode: decodeScaledObject},
	"HTTPScaledObject":        {groups: []string{"http.keda.sh"}, decode: decodeHTTPScaledObject},
	"PodDisruptionBudget":     {groups: []string{"policy"}, decode: decodePDB},
	"LimitRange":              {groups: []string{""}, decode: decodeLimitRange},
	"NodePool":                {groups: []string{"karpenter.sh"}, clusterScoped: true, decode: decodeNodePool},
	"NodeClaim":               {groups: []string{"karpenter.sh"}, clusterScoped: true, decode: decodeNodeClaim},
	"ComputeClass":            {groups: []string{"cloud.google.com"}, clusterScoped: true, decode: decodeComputeClass},
	"Node":                    {groups: []string{""}, clusterScoped: true, decode: decodeNode},
	"Namespace":               {groups: []string{""}, clusterScoped: true, decode: decodeNamespace},
}

// known reports whether a Set holds this kind. The group matters: several operators have a NodePool.
func known(apiVersion, kindName string) bool {
	return slices.Contains(kinds[kindName].groups, groupOf(apiVersion))
}

func groupOf(apiVersion string) string {
	return apiVersion[:max(0, strings.IndexByte(apiVersion, '/'))]
}

// misspelt returns the known kind that an unknown one was surely meant as, or "".
// Skipping it like any other would hide a floor, or a whole NodePool.
func misspelt(apiVersion, kindName string) string {
	plain := func(text string) string { return strings.Trim(strings.ToLower(norm.NFKC.String(text)), ". ") }
	group, written := groupOf(plain(apiVersion)), plain(kindName)
	for name, k := range kinds {
		// Only Kubernetes' own groups have no dot.
		if strings.EqualFold(name, written) && (slices.Contains(k.groups, group) || !strings.Contains(group, ".")) {
			return name
		}
	}
	return ""
}

// errPatch means that an object lacks what its kind cannot do without.
var errPatch = errors.New("not a whole object")

var errNoName = errors.New("it has no metadata.name or generateName, so Kubernetes refuses it")

// decodeRecord fills in o's metadata from its JSON, and decodes the rest by kind.
func decodeRecord(o *object) (record, error) {
	var head struct {
		Metadata struct {
			Name            string            `json:"name"`
			UID             string            `json:"uid"`
			GenerateName    string            `json:"generateName"`
			Namespace       string            `json:"namespace"`
			Labels          map[string]string `json:"labels"`
			Annotations     map[string]string `json:"annotations"`
			OwnerReferences []struct {
				Kind       string `json:"kind"`
				Name       string `json:"name"`
				Controller bool   `json:"controller"`
			} `json:"ownerReferences"`
		} `json:"metadata"`
	}
	if err := o.unmarshal(&head); err != nil {
		return nil, err
	}
	m := head.Metadata
	o.Name, o.Stored = cmp.Or(m.Name, m.GenerateName), m.UID != ""
	o.mayRepeat = m.Name == ""
	if !kinds[o.Kind].clusterScoped {
		o.Namespace = m.Namespace
	}
	o.labels, o.annotations = m.Labels, m.Annotations
	o.Ignore = strings.Fields(strings.ReplaceAll(m.Annotations[IgnoreAnnotation], ",", " "))
	o.Floor = strings.TrimSpace(m.Annotations[FloorAnnotation])
	for _, owner := range m.OwnerReferences {
		if owner.Controller {
			o.controller = Ref{Kind: owner.Kind, Namespace: o.Namespace, Name: owner.Name}
		}
	}
	return kinds[o.Kind].decode(o)
}

// fieldError names a field of the wrong type. It never repeats the value.
type fieldError struct{ path, want string }

func (e *fieldError) Error() string { return e.path + " should be " + e.want }

// unmarshal decodes as the API server does, with field names in exact case.
func (o *object) unmarshal(into any) error {
	err := json.Unmarshal(o.json, into)
	if err == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*stdjson.UnmarshalTypeError](err)
	if !ok {
		return fmt.Errorf("a field does not fit the schema of a %s", o.Kind)
	}
	want := "a whole number"
	switch mismatch.Type.Kind() {
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a mapping"
	default:
	}
	return &fieldError{path: mismatch.Field, want: want}
}
