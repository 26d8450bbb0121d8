// Package syntax words a parser's error again without the text that it quotes, which may be a secret.
// Only messages that are known to quote nothing are kept.
package syntax

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

var (
	lineNumber = regexp.MustCompile(`^(?:yaml|toml): (?:unmarshal errors:\s+)?(?:line (\d+):? )?`)
	badAlias   = regexp.MustCompile(`^yaml: (?:unknown )?anchor '([\w-]+)'`)
	// fixedYAML matches the messages of the scanner and the parser.
	fixedYAML = regexp.MustCompile(`^(?:did not find|could not find|found|mapping (?:values|keys) are|block sequence entries|exceeded max depth|` +
		`control characters|(?:invalid|incomplete|unexpected) (?:\w+ ){0,3}(?:UTF|Unicode|surrogate)|document contains excessive|map merge requires)[^\n]*$`)
)

// Error is a mistake in a file.
type Error struct {
	Format string
	// Line is 0 if the parser did not say.
	Line   int
	Reason string
}

func (e Error) Error() string {
	if e.Line == 0 {
		return e.Message()
	}
	return "line " + strconv.Itoa(e.Line) + ": " + e.Message()
}

// Message leaves out the line.
func (e Error) Message() string { return "not valid " + e.Format + ": " + e.Reason }

// YAML takes the message of a YAML parser.
func YAML(message string) Error {
	line, reason := splitLine(message)
	switch {
	case fixedYAML.MatchString(reason):
	case strings.HasPrefix(reason, "unknown anchor"), strings.HasPrefix(reason, "anchor "):
		reason = "an alias has no anchor before it (put quotes around a value that starts with *)"
	case strings.HasPrefix(reason, "mapping key "):
		reason = "a key is given twice"
	case strings.HasPrefix(reason, "cannot decode"), strings.HasPrefix(reason, "!!binary"):
		reason = "a value does not fit its !! tag"
	default:
		reason = "it does not hold keys with values, as in `name: value`"
	}
	return Error{Format: "YAML", Line: line, Reason: reason}
}

// YAMLIn is YAML, and finds the line of an alias in the text. The parser gives only its name, which may be a secret.
func YAMLIn(text []byte, message string) Error {
	mistake := YAML(message)
	if match := badAlias.FindStringSubmatch(message); match != nil {
		mistake.Line = lineOfAlias(text, match[1])
	}
	return mistake
}

func lineOfAlias(text []byte, name string) int {
	alias := regexp.MustCompile(`(?m)^(?:[^#\n]*[ \t,\[{])?\*` + name + `(?:[^\w-]|$)`)
	at := alias.FindIndex(text)
	if at == nil {
		return 0
	}
	return bytes.Count(text[:at[0]], []byte("\n")) + 1
}

// TOML takes the message of a TOML parser.
func TOML(message string) Error {
	line, _ := splitLine(message)
	return Error{Format: "TOML", Line: line, Reason: "check the quotes, and the type of each value"}
}

func splitLine(message string) (line int, reason string) {
	match := lineNumber.FindStringSubmatch(message)
	if match == nil {
		return 0, message
	}
	line, _ = strconv.Atoi(match[1]) // It is 0 without a number.
	return line, message[len(match[0]):]
}
