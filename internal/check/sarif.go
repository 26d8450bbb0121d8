package check

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/nodefall/nodefall/internal/check/manifest"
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
		Help             sarifText   `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	sarifResult struct {
		RuleID    advice.Name     `json:"ruleId,omitempty"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical sarifPhysical  `json:"physicalLocation,omitzero"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
	}
)

var (
	sarifLevels = map[Severity]string{Info: "note", Warning: "warning", Error: "error"}
	// In a SARIF message, square brackets make a link.
	escapeLinks = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)
)

// WriteSARIF writes the findings for code scanning, naming the given version of nodefall.
func (r Report) WriteSARIF(w io.Writer, version string) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "nodefall", version
	for _, name := range advice.All() {
		driver.Rules = append(driver.Rules, sarifRule{name, sarifText{name.Summary()}, sarifText{name.Fix()}})
	}
	for _, f := range r.Findings {
		run.Results = append(run.Results, sarifResult{
			RuleID:    f.Rule,
			Level:     sarifLevels[f.Severity],
			Message:   sarifText{escapeLinks.Replace(f.Object.String() + ": " + f.Message + " Fix: " + f.Fix)},
			Locations: []sarifLocation{{physical(f.Position), []sarifLogical{{f.Object.String()}}}},
		})
	}
	invocation := sarifInvocation{Successful: r.Incomplete() == nil}
	for _, note := range r.Notes {
		notification := sarifResult{Level: "note", Message: sarifText{escapeLinks.Replace(note.String())}}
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

func physical(at manifest.Position) sarifPhysical {
	var location sarifPhysical
	if at.File == "" {
		return location
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(at.File))}
	if filepath.IsAbs(at.File) {
		uri.Scheme = "file"
	}
	location.Artifact.URI, location.Region.StartLine = uri.String(), at.Line
	return location
}
