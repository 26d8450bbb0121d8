// Package manifest reads Kubernetes objects from files or from a cluster, and
// keeps the few fields that decide what survives the loss of a Node.
package manifest

import (
	"cmp"
	"fmt"
	"strconv"
)

// Set is everything that was read, in input order.
type Set struct {
	Workloads      []*Workload
	Pods           []*Pod
	Services       []*Service
	Scalers        []*Scaler
	PDBs           []*PDB
	NodePools      []*NodePool
	ComputeClasses []*ComputeClass
	Nodes          []*Node
	NodeClaims     []*NodeClaim
	Namespaces     []*Namespace
	LimitRanges    []*LimitRange
	// CustomResources are the objects of other kinds that seem to run Pods.
	CustomResources []*CustomResource
	// Ignoring is the objects that carry IgnoreAnnotation.
	Ignoring []*Meta
	// Notes name input that was left out, and why.
	Notes []Note
}

// Position is a place in the input. It is empty for objects from a cluster.
type Position struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Source is the template that Helm says the object came from. It is set only for standard input.
	Source string `json:"source,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	text := p.File + ":" + strconv.Itoa(p.Line)
	if p.Source != "" {
		text += " (" + p.Source + ")"
	}
	return text
}

// FromStdin reports whether the place is in standard input, which is no file that anyone can open.
func (p Position) FromStdin() bool { return p.File == stdinName }

// Note is a remark about the input itself.
type Note struct {
	Position
	Message string `json:"message"`
	// Unreadable marks input that should have been used and could not be.
	Unreadable bool `json:"unreadable,omitempty"`
}

func (n Note) String() string {
	if n.File == "" {
		return n.Message
	}
	return n.Position.String() + ": " + n.Message
}

// Unreadable counts the notes about input that could not be read.
func (s *Set) Unreadable() int {
	count := 0
	for _, note := range s.Notes {
		if note.Unreadable {
			count++
		}
	}
	return count
}

// record is an object of one of the kinds that a Set holds.
type record interface {
	meta() *Meta
	addTo(*Set)
}

func (s *Set) add(r record) {
	r.addTo(s)
	if len(r.meta().Ignore) > 0 {
		s.Ignoring = append(s.Ignoring, r.meta())
	}
}

func (w *Workload) addTo(s *Set)     { s.Workloads = append(s.Workloads, w) }
func (p *Pod) addTo(s *Set)          { s.Pods = append(s.Pods, p) }
func (v *Service) addTo(s *Set)      { s.Services = append(s.Services, v) }
func (c *Scaler) addTo(s *Set)       { s.Scalers = append(s.Scalers, c) }
func (p *PDB) addTo(s *Set)          { s.PDBs = append(s.PDBs, p) }
func (p *NodePool) addTo(s *Set)     { s.NodePools = append(s.NodePools, p) }
func (c *ComputeClass) addTo(s *Set) { s.ComputeClasses = append(s.ComputeClasses, c) }
func (n *Node) addTo(s *Set)         { s.Nodes = append(s.Nodes, n) }
func (n *NodeClaim) addTo(s *Set)    { s.NodeClaims = append(s.NodeClaims, n) }
func (n *Namespace) addTo(s *Set)    { s.Namespaces = append(s.Namespaces, n) }
func (l *LimitRange) addTo(s *Set)   { s.LimitRanges = append(s.LimitRanges, l) }

func (c *CustomResource) addTo(s *Set) { s.CustomResources = append(s.CustomResources, c) }

// assemble builds the Set that `kubectl apply` would leave: one object a name.
func assemble(records []record, notes []Note) *Set {
	set := &Set{Notes: notes}
	kept := make([]record, 0, len(records))
	index := make(map[Ref]int, len(records))
	for _, next := range records {
		if next.meta().mayRepeat {
			kept = append(kept, next)
			continue
		}
		i, seen := index[next.meta().Ref]
		if !seen {
			index[next.meta().Ref] = len(kept)
			kept = append(kept, next)
			continue
		}
		earlier, later := kept[i].meta(), next.meta()
		switch {
		case later.partial && !earlier.partial:
			set.Notes = append(set.Notes, patchNote(later))
			continue
		case earlier.partial && !later.partial:
			set.Notes = append(set.Notes, patchNote(earlier))
		default:
			set.Notes = append(set.Notes, Note{
				Position: earlier.Position,
				Message:  fmt.Sprintf("%s is defined again at %s, and only that one was used; check one environment at a time", earlier.Ref, later.Position),
			})
		}
		kept[i] = next
	}
	for _, r := range kept {
		set.add(r)
	}
	set.lendTemplates()
	set.addStableLabels()
	return set
}

// fillNamespaces places the objects that name no namespace. Charts often name
// it on some objects only, so the input's one namespace is the best reading.
func fillNamespaces(records []record, namespace string) {
	named := map[string]bool{}
	for _, r := range records {
		// A custom resource often lives with its operator, away from the workloads.
		if _, custom := r.(*CustomResource); !custom {
			named[r.meta().Namespace] = true
		}
	}
	if delete(named, ""); len(named) == 1 {
		for only := range named {
			namespace = cmp.Or(namespace, only)
		}
	}
	for _, r := range records {
		if m := r.meta(); m.Namespace == "" && !kinds[m.Kind].clusterScoped {
			m.Namespace = cmp.Or(namespace, "default")
		}
	}
}
