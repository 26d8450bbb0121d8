package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodefall/nodefall/internal/text/syntax"
)

// document is one part of a file between `---` lines. Each is parsed alone, so
// that a mistake in one loses no other and all processors can share the work.
type document struct {
	file *file
	text []byte
	// offset is the number of lines before it.
	offset int
	// source is the Helm template that it was rendered from.
	source string

	records []record
	notes   []Note
	// objects counts the Kubernetes objects of any kind.
	objects    int
	unrendered bool
	// patches are the files that a Kustomization names as patches.
	patches []string
}

func split(f *file) []*document {
	var docs []*document
	start, end, line, offset := 0, 0, 0, 0
	for text := range bytes.Lines(f.text) {
		if length := markerLength(text); length > 0 {
			docs = append(docs, &document{file: f, text: f.text[start:end], offset: offset})
			start, offset = end+length, line
		}
		end += len(text)
		line++
	}
	return append(docs, &document{file: f, text: f.text[start:], offset: offset})
}

// markerLength is how much of a line is a boundary between documents: ---, ... or a directive.
func markerLength(line []byte) int {
	line = bytes.TrimSuffix(line, []byte("\n"))
	if bytes.HasPrefix(line, []byte("%YAML ")) {
		return len(line)
	}
	marked := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
	if marked && (len(line) == 3 || line[3] == ' ' || line[3] == '\t') {
		return len(line) - len(bytes.TrimLeft(line[3:], " \t"))
	}
	return 0
}

var (
	templateAction = regexp.MustCompile(`\{\{-?\s*[.$/("a-zA-Z]`)
	templateImage  = regexp.MustCompile(`"image":"[^"]*\{\{`)
	looksLikeKube  = regexp.MustCompile(`apiVersion"?\s*:`)
)

// helmSource reads the comment that `helm template` puts above each object.
func helmSource(text []byte) string {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if source, found := bytes.CutPrefix(line, []byte("# Source: ")); found {
			return string(source)
		}
		if len(line) > 0 && line[0] != '#' {
			break
		}
	}
	return ""
}

func (d *document) parse() {
	if d.file.name == stdinName {
		d.source = helmSource(d.text)
	}
	flat := &flattener{allowance: 1<<20 + 32*len(d.text), lineOffset: d.offset}
	collect := func(root *yaml.Node) { d.collect(root, flat, "", "", 0) }
	roots, line, err := d.trees(collect)
	hasActions := bytes.Contains(d.text, []byte("{{")) && templateAction.Match(d.text)
	switch {
	case hasActions && (err != nil || slices.ContainsFunc(roots, hasMappingAsKey)):
		d.unrendered = true
	case err != nil && (d.file.named || looksLikeKube.Match(d.text)):
		d.unreadable(line+d.offset, err.Error())
	default:
		for _, root := range roots {
			collect(root)
		}
	}
	d.text = nil
}

// trees parses the document. With an error it returns the line at fault.
func (d *document) trees(listItem func(*yaml.Node)) ([]*yaml.Node, int, error) {
	start := bytes.TrimSpace(d.text)
	if len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		roots, line, err := parseJSON(d.text, listItem)
		if err == nil {
			return roots, 0, nil
		}
		// Otherwise it may be YAML in flow style.
		if strings.HasSuffix(strings.ToLower(d.file.name), ".json") || bytes.HasPrefix(bytes.TrimLeft(start, "{[ \t\n"), []byte(`"`)) {
			return nil, line, fmt.Errorf("not valid JSON: %w", err)
		}
	}
	var root yaml.Node
	err := yaml.Unmarshal(d.text, &root)
	if err == nil {
		return root.Content, 0, nil
	}
	mistake := syntax.YAMLIn(d.text, err.Error())
	if bytes.Contains(d.text, []byte("\n\t")) {
		mistake.Reason += " (YAML is indented with spaces, not tabs)"
	}
	return nil, max(mistake.Line, 1), errors.New(mistake.Message())
}

// hasMappingAsKey finds a bare {{ .Values.x }}, which YAML reads as nested mappings.
func hasMappingAsKey(n *yaml.Node) bool {
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode {
		return true
	}
	return slices.ContainsFunc(n.Content, hasMappingAsKey)
}

// collect takes the objects in a tree. The items of a typed list inherit its version and kind.
func (d *document) collect(n *yaml.Node, flat *flattener, version, kindName string, depth int) {
	n = resolve(n)
	line := n.Line + d.offset
	if flat.allowance--; flat.allowance < 0 || depth > maxDepth {
		if len(d.notes) == 0 {
			d.unreadable(line, errExpansion.Error())
		}
		flat.allowance = 0
		return
	}
	version = cmp.Or(field(n, "apiVersion").Value, version)
	kindName = cmp.Or(field(n, "kind").Value, kindName)
	switch {
	case isJSONPatch(n):
		d.objects++
		d.notes = append(d.notes, Note{Position: d.at(line), Message: "a Kustomize JSON patch, " + kustomizeAdvice})
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			d.collect(item, flat, version, kindName, depth+1)
		}
	case n.Kind != yaml.MappingNode:
	case repeatsKind(n):
		d.unreadable(line, "two objects run together: a --- line is missing between them")
	case strings.HasSuffix(kindName, "List") && field(n, "items").Kind == yaml.SequenceNode:
		d.collect(field(n, "items"), flat, version, strings.TrimSuffix(kindName, "List"), depth+1)
	case isKustomization(d.file.name, version):
		d.objects++
		d.patches = patchFiles(n)
		d.notes = append(d.notes, Note{Position: Position{File: d.file.name}, Message: "a Kustomization, " + kustomizeAdvice})
	case version == "" && kindName != "" && field(n, "metadata").Kind == yaml.MappingNode:
		d.unreadable(line, "an object has no apiVersion")
	case kindName == "" && version != "" && field(n, "metadata").Kind == yaml.MappingNode:
		d.unreadable(line, "an object has no kind")
	case version != "" && kindName != "":
		d.objects++
		if kindName == "Service" && groupOf(version) == knativeGroup {
			kindName = KindKnativeService
		}
		if known(version, kindName) {
			d.decode(n, flat, &object{Meta: Meta{Ref: Ref{Kind: kindName}, Position: d.at(line)}, version: version})
		} else if meant := misspelt(version, kindName); meant != "" {
			d.unreadable(line, fmt.Sprintf("Kubernetes has no kind %q in %q: check both against a %s's", kindName, version, meant))
		} else if seemsToRunPods(version, kindName, n) {
			d.records = append(d.records, newCustomResource(kindName, n, d.at(line)))
		}
	}
}

func repeatsKind(mapping *yaml.Node) bool {
	count := 0
	for kv := range slices.Chunk(mapping.Content, 2) {
		if kv[0].Value == "kind" {
			count++
		}
	}
	return count > 1
}

func (d *document) decode(n *yaml.Node, flat *flattener, o *object) {
	var r record
	var err error
	if o.json, o.lines, err = flat.flatten(n); err == nil {
		r, err = decodeRecord(o)
	}
	mismatch, isMismatch := errors.AsType[*fieldError](err)
	switch {
	case strings.Contains(o.Name, "{{"), templateImage.Match(o.json), isMismatch && templateAction.Match(o.json):
		d.unrendered = true
	case errors.Is(err, errPatch), bytes.Contains(o.json, []byte(`"$patch":`)):
		d.notes = append(d.notes, patchNote(&o.Meta))
	case isMismatch:
		d.unreadable(o.At(mismatch.path).Line, fmt.Sprintf("%s: %v", o.Ref, err))
	case err != nil:
		d.unreadable(o.Line, fmt.Sprintf("%s: %v", o.Ref, err))
	case r != nil:
		d.records = append(d.records, r)
	}
}

func (d *document) at(line int) Position {
	return Position{File: d.file.name, Line: line, Source: d.source}
}

func (d *document) unreadable(line int, why string) {
	d.notes = append(d.notes, Note{Position: d.at(line), Message: why, Unreadable: true})
}
