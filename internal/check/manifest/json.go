package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// jsonReader builds the trees of a stream of JSON values. The YAML parser takes
// only one value, and not all of JSON's escapes.
type jsonReader struct {
	source   []byte
	decoder  *json.Decoder
	counted  int64
	line     int
	listItem func(*yaml.Node)
}

// parseJSON returns the trees or, with an error, the line where reading stopped.
// A List's items go to listItem instead, so that a cluster's dump is never one tree.
func parseJSON(source []byte, listItem func(*yaml.Node)) ([]*yaml.Node, int, error) {
	r := jsonReader{source: source, decoder: json.NewDecoder(bytes.NewReader(source)), line: 1, listItem: listItem}
	r.decoder.UseNumber()
	var roots []*yaml.Node
	for r.decoder.More() {
		root, err := r.value(0, false)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if _, quotesInput := errors.AsType[*json.SyntaxError](err); quotesInput {
			err = errors.New("a character is out of place: check the quotes, commas and brackets")
		}
		if err != nil {
			return nil, r.line, err
		}
		roots = append(roots, root)
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, r.line, errors.New("a bracket closes nothing")
	}
	return roots, 0, nil
}

func (r *jsonReader) value(depth int, isItems bool) (*yaml.Node, error) {
	token, err := r.decoder.Token()
	offset := r.decoder.InputOffset()
	r.line += bytes.Count(r.source[r.counted:offset], []byte("\n"))
	r.counted = offset
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case string:
		n.Tag, n.Value = "!!str", token
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	case json.Delim:
		if depth > maxDepth {
			return nil, errExpansion
		}
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for r.decoder.More() {
			last := len(n.Content) - 1
			child, err := r.value(depth+1, depth == 0 && token == '{' && last%2 == 0 && n.Content[last].Value == "items")
			switch {
			case err != nil:
				return nil, err
			case isItems && token == '[' && field(child, "kind").Value != "" && field(child, "apiVersion").Value != "":
				r.listItem(child)
			default:
				n.Content = append(n.Content, child)
			}
		}
		_, err = r.decoder.Token()
	}
	return n, err
}
