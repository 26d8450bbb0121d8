package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodefall/nodefall/internal/text/syntax"
	"github.com/nodefall/nodefall/internal/text/textfile"
)

// maxFileBytes is also the most that a ConfigMap holds.
const maxFileBytes = 1 << 20

var (
	quotedWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	keyName    = regexp.MustCompile(`^[\pL\d_.\[\]-]*`)
	wordSign   = regexp.MustCompile(`[\pL\d]`)
)

// settingsFile is a parsed config file.
type settingsFile struct {
	settings map[string]any
	tree     yaml.Node
}

func readFile(path string) (*settingsFile, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	// Viper's own reader would drop a second document without a word.
	var file settingsFile
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(&file.tree)
	if err == nil {
		err = file.tree.Decode(&file.settings)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntax.YAMLIn(text, err.Error())
	}
	var next map[string]any
	if err := decoder.Decode(&next); len(next) > 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds more than one YAML document: remove the --- between them")
	}
	return &file, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.UTF8(file), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	return text, err
}

// hideValues gives the line of each of the file's values that an error quotes, since one may be a secret in the wrong place.
func (f *settingsFile) hideValues(err error) error {
	if err == nil {
		return nil
	}
	lines := map[string]int{}
	noteValues(&f.tree, lines)
	return errors.New(quotedWord.ReplaceAllStringFunc(err.Error(), func(quoted string) string {
		value, _ := strconv.Unquote(quoted)
		// A hint's own "*" is no secret.
		if line, isValue := lines[value]; isValue && wordSign.MatchString(value) {
			return fmt.Sprintf("<the value on line %d>", line)
		}
		return quoted
	}))
}

// noteValues also notes the parts that a value is split into, as a list is.
func noteValues(node *yaml.Node, lines map[string]int) {
	if node.Kind == yaml.ScalarNode {
		for _, form := range append(splitList(node.Value), node.Value, strings.TrimSpace(node.Value)) {
			lines[form] = cmp.Or(lines[form], node.Line)
		}
	}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			noteValues(child, lines)
		}
	}
}

// withoutJoinedValue cuts off a value that a missing colon or space made part of its key.
func withoutJoinedValue(key string) string {
	switch name := keyName.FindString(key); {
	case name == key:
		return key
	case key[len(name)] == ':':
		return name + " (put a space after its colon)"
	default:
		return name + " (put a colon and a space before its value)"
	}
}
