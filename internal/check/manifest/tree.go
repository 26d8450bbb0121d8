package manifest

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// lineIndex remembers where an object's fields were, in a tenth of the memory of its tree.
type lineIndex []fieldLine

type fieldLine struct {
	name         string
	parent, line int32
}

const noParent = -1

// find returns the line of the deepest part of a dotted path that exists, or 0.
func (x lineIndex) find(path string) int {
	parent, line := int32(noParent), 0
	for name := range strings.SplitSeq(path, ".") {
		i := slices.IndexFunc(x, func(f fieldLine) bool { return f.parent == parent && f.name == name })
		if i < 0 {
			break
		}
		parent, line = int32(i), int(x[i].line)
	}
	return line
}

const maxDepth = 200

var errExpansion = errors.New("its nesting or its YAML aliases expand too far")

// flattener turns YAML trees into JSON and a lineIndex.
type flattener struct {
	// allowance is what is left of the output that one document may expand to.
	allowance  int
	lineOffset int
	json       []byte
	lines      lineIndex
}

// textFields hold only strings. People leave the quotes off `spot: true` and `version: 2`.
var textFields = []string{"labels", "annotations", "nodeSelector", "matchLabels", "selector", "values", "value", "name", "namespace"}

func (f *flattener) flatten(root *yaml.Node) ([]byte, lineIndex, error) {
	f.json, f.lines = nil, nil
	err := f.value(root, noParent, 0, false)
	return f.json, slices.Clone(f.lines), err
}

func (f *flattener) value(n *yaml.Node, parent int32, depth int, asText bool) error {
	n = resolve(n)
	if f.allowance -= len(n.Value) + 1; f.allowance < 0 || depth > maxDepth {
		return errExpansion
	}
	switch n.Kind {
	case yaml.MappingNode:
		pairs, err := f.pairs(n, depth)
		if err != nil {
			return err
		}
		f.json = append(f.json, '{')
		for i, p := range pairs {
			f.comma(i)
			f.json = append(appendString(f.json, p.key.Value), ':')
			if err := f.value(p.value, f.mark(p.key.Value, parent, p.key), depth+1, asText || slices.Contains(textFields, p.key.Value)); err != nil {
				return err
			}
		}
		f.json = append(f.json, '}')
	case yaml.SequenceNode:
		f.json = append(f.json, '[')
		for i, item := range n.Content {
			f.comma(i)
			if err := f.value(item, f.mark(strconv.Itoa(i), parent, item), depth+1, asText); err != nil {
				return err
			}
		}
		f.json = append(f.json, ']')
	default:
		f.json = appendScalar(f.json, n, asText)
	}
	return nil
}

func (f *flattener) comma(index int) {
	if index > 0 {
		f.json = append(f.json, ',')
	}
}

func (f *flattener) mark(name string, parent int32, at *yaml.Node) int32 {
	f.lines = append(f.lines, fieldLine{name: name, parent: parent, line: int32(at.Line + f.lineOffset)})
	return int32(len(f.lines) - 1)
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's fields. A repeated key keeps its last value, and a
// merged one (<<) yields to the mapping's own.
func (f *flattener) pairs(mapping *yaml.Node, depth int) ([]pair, error) {
	if f.allowance -= len(mapping.Content) + 1; f.allowance < 0 || depth > maxDepth {
		return nil, errExpansion
	}
	pairs := make([]pair, 0, len(mapping.Content)/2)
	place := map[string]int{}
	add := func(p pair, replace bool) {
		f.allowance -= len(p.key.Value)
		if i, seen := place[p.key.Value]; !seen {
			place[p.key.Value] = len(pairs)
			pairs = append(pairs, p)
		} else if replace {
			pairs[i] = p
		}
	}
	for kv := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(kv[0]), resolve(kv[1])
		if key.Tag != "!!merge" {
			add(pair{key, value}, true)
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range sources {
			if source = resolve(source); source.Kind != yaml.MappingNode {
				continue
			}
			merged, err := f.pairs(source, depth+1)
			if err != nil {
				return nil, err
			}
			for _, p := range merged {
				add(p, false)
			}
		}
	}
	return pairs, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func appendScalar(out []byte, n *yaml.Node, asText bool) []byte {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return append(out, "null"...)
	case asText:
	case tag == "!!bool":
		return strconv.AppendBool(out, strings.EqualFold(n.Value, "true"))
	case tag == "!!int":
		if number, err := strconv.ParseInt(n.Value, 0, 64); err == nil {
			return strconv.AppendInt(out, number, 10)
		}
	case tag == "!!float":
		// Helm prints large and computed integers as floats.
		if number, err := strconv.ParseFloat(n.Value, 64); err == nil && number-number == 0 {
			return strconv.AppendFloat(out, number, 'f', -1, 64)
		}
	}
	return appendString(out, n.Value)
}

func appendString(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(out, quoted...)
}

// field returns a mapping's value for a key, or an empty node.
func field(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind == yaml.MappingNode {
		for kv := range slices.Chunk(mapping.Content, 2) {
			if kv[0].Value == key {
				return resolve(kv[1])
			}
		}
		if merged := slices.IndexFunc(mapping.Content, func(n *yaml.Node) bool { return n.Tag == "!!merge" }); merged >= 0 && merged+1 < len(mapping.Content) {
			base := resolve(mapping.Content[merged+1]).Content
			if i := slices.IndexFunc(base, func(n *yaml.Node) bool { return n.Value == key }); i >= 0 && i+1 < len(base) {
				return resolve(base[i+1])
			}
		}
	}
	return &yaml.Node{}
}
