package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxGrowth bounds what aliases may make of a document, as a multiple of its size.
const maxGrowth = 20

var (
	errYAML        = fmt.Errorf("%w: not a valid YAML mapping", ErrBroken)
	errRepeatedKey = fmt.Errorf("%w: a YAML key comes twice", ErrBroken)
	errAliasBomb   = fmt.Errorf("%w, or YAML aliases make it over %d times its size", ErrTooLarge, maxGrowth)

	// gcloud writes YAML 1.1, where IDs such as 12e45 and 089 are strings without quotes.
	yamlNumber = regexp.MustCompile(`\A-?(0|[1-9]\d*)(\.\d+([eE][+-]\d+)?)?\z`)
)

func (d delivery) deliverYAML(p piece) {
	decoder := yaml.NewDecoder(bytes.NewReader(p.text))
	converter := yamlConverter{room: min(MaxEntryBytes, maxGrowth*len(p.text))}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			// The decoder's errors can quote content, so they are dropped.
			if !errors.Is(err, io.EOF) {
				d.Problem(Problem{Position: p.Position, Err: errYAML})
			}
			return
		}
		for _, node := range yamlEntries(document.Content[0]) {
			at := Position{p.File, p.Line + node.Line - 1}
			text, err := converter.convert(node)
			switch {
			case err != nil:
				d.Problem(Problem{Position: at, Err: err})
			case yamlValue(node, isWrapperKey) != nil:
				d.deliverPiece(piece{at, envelope, text, noWrapper})
			case !isEmptyPage(text):
				d.deliverPiece(piece{at, plainEntry, text, noWrapper})
			}
		}
	}
}

func yamlEntries(root *yaml.Node) []*yaml.Node {
	if list := yamlValue(root, isListKey); list != nil {
		root = list
	}
	switch {
	case root.Kind == yaml.SequenceNode:
		return root.Content
	case root.Tag == "!!null":
		return nil
	}
	return []*yaml.Node{root}
}

func yamlValue(node *yaml.Node, wanted func(key string) bool) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if wanted(node.Content[i].Value) {
			return node.Content[i+1]
		}
	}
	return nil
}

// yamlConverter writes nodes as JSON. Decoding them to Go values instead would
// rewrite timestamps, round long numbers and turn some IDs into floats.
type yamlConverter struct {
	out  []byte
	room int // shared by all entries of one piece
}

func (c *yamlConverter) convert(entry *yaml.Node) ([]byte, error) {
	if entry.Kind != yaml.MappingNode {
		return nil, errYAML
	}
	c.out = c.out[:0]
	err := c.write(entry, 1)
	c.room -= len(c.out)
	if err == nil && c.room < 0 {
		err = errAliasBomb
	}
	return c.out, err
}

func (c *yamlConverter) write(node *yaml.Node, depth int) error {
	switch {
	case len(c.out) > c.room:
		return errAliasBomb
	case node.Kind == yaml.AliasNode:
		return c.write(node.Alias, depth)
	case node.Kind == yaml.ScalarNode:
		c.writeScalar(node)
		return nil
	case depth > MaxDepth:
		return ErrTooDeep
	case node.Kind == yaml.MappingNode:
		return c.writeMapping(node, depth)
	}
	c.out = append(c.out, '[')
	for i, item := range node.Content {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.write(item, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, ']')
	return nil
}

func (c *yamlConverter) writeMapping(node *yaml.Node, depth int) error {
	seen := make(map[string]bool)
	c.out = append(c.out, '{')
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			return errYAML
		}
		if seen[key.Value] {
			return errRepeatedKey
		}
		seen[key.Value] = true
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.writeString(key.Value)
		c.out = append(c.out, ':')
		if err := c.write(node.Content[i+1], depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

func (c *yamlConverter) writeScalar(node *yaml.Node) {
	switch {
	case node.Tag == "!!null":
		c.out = append(c.out, "null"...)
	case node.Tag == "!!bool" && node.Style == 0:
		c.out = append(c.out, bytes.ToLower([]byte(node.Value))...)
	case (node.Tag == "!!int" || node.Tag == "!!float") && yamlNumber.MatchString(node.Value):
		c.out = append(c.out, node.Value...)
	default:
		c.writeString(node.Value)
	}
}

func (c *yamlConverter) writeString(s string) {
	quoted, _ := json.Marshal(s) // a string always encodes
	c.out = append(c.out, quoted...)
}
