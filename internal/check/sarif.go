package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/nodefall/nodefall/internal/core/advice"
)

// The parts of SARIF 2.1.0 that a Report fills.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifRule struct {
		ID               advice.Name `json:"id"`
		ShortDescription sarifText   `json:"shortDescription"`
		FullDescription  sarifText   `json:"fullDescription"`
		Help             sarifText   `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	sarifResult struct {
		RuleID       advice.Name       `json:"ruleId,omitempty"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations,omitempty"`
		Fingerprints sarifFingerprints `json:"partialFingerprints,omitzero"`
	}
	sarifFingerprints struct {
		// GitHub reads no other key, whatever the hash is made of.
		Primary string `json:"primaryLocationLineHash"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical sarifPhysical  `json:"physicalLocation"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
	}
)

var (
	sarifLevels = map[Severity]string{Info: "note", Warning: "warning", Error: "error"}
	// In a SARIF message, square brackets make a link and braces a placeholder.
	escapeMessage = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
)

// WriteSARIF writes the findings for code scanning, naming the given version of nodefall.
func (r Report) WriteSARIF(w io.Writer, version string) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "nodefall", version
	for _, name := range advice.All() {
		driver.Rules = append(driver.Rules, sarifRule{
			ID:               name,
			ShortDescription: sarifText{name.Summary()},
			FullDescription:  sarifText{name.Summary() + " " + consequences[name]},
			Help:             sarifText{name.Fix()},
		})
	}
	seen := fingerprints{}
	for _, f := range r.Findings {
		run.Results = append(run.Results, sarifResult{
			RuleID:       f.Rule,
			Level:        sarifLevels[f.Severity],
			Message:      sarifText{escapeMessage.Replace(f.Object.String() + ": " + f.Message + " Fix: " + f.Fix)},
			Locations:    []sarifLocation{{physical(f), []sarifLogical{{f.Object.String()}}}},
			Fingerprints: sarifFingerprints{seen.next(f)},
		})
	}
	invocation := sarifInvocation{Successful: r.Incomplete() == nil}
	for _, note := range r.Notes {
		notification := sarifResult{Level: "note", Message: sarifText{escapeMessage.Replace(note.String())}}
		if note.Unreadable {
			notification.Level = "error"
		}
		invocation.Notifications = append(invocation.Notifications, notification)
	}
	run.Invocations = []sarifInvocation{invocation}

	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

// physical gives every finding a file and a line, since GitHub refuses a whole
// upload for one result without them, or with a URI of another scheme than file.
func physical(f Finding) sarifPhysical {
	var uri url.URL
	line := f.Line
	switch {
	case f.File == "":
		uri.Path = "cluster" + path.Join("/", f.Object.Namespace, f.Object.Kind, f.Object.Name)
	case f.Source != "":
		// The rendered line is not the template's.
		uri.Path, line = cmp.Or(path.Join("/", f.Source)[1:], "stdin"), 1
	case f.FromStdin():
		uri.Path = "stdin"
	default:
		uri.Path = filepath.ToSlash(filepath.Clean(f.File))
		if filepath.IsAbs(f.File) {
			uri.Scheme = "file"
		}
	}
	var location sarifPhysical
	location.Artifact.URI, location.Region.StartLine = uri.String(), max(line, 1)
	return location
}

// fingerprints counts the findings that have had each hash.
type fingerprints map[[sha256.Size]byte]int

// next leaves out the line and the message, so that an alert outlives moved lines and changed figures.
func (seen fingerprints) next(f Finding) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", f.Rule, f.Object, f.field))
	seen[hash]++
	return fmt.Sprintf("%x:%d", hash[:8], seen[hash])
}
