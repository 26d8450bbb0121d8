// Package build describes the running binary.
package build

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
)

// The linker sets these in a release build.
var version, commit string

// Info identifies a build.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current prefers what the linker set to what the go command recorded.
func Current() Info {
	info := Info{Version: version, Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if recorded, ok := debug.ReadBuildInfo(); ok {
		info.Version = cmp.Or(info.Version, recorded.Main.Version)
		for _, setting := range recorded.Settings {
			if setting.Key == "vcs.revision" {
				info.Commit = cmp.Or(info.Commit, setting.Value)
			}
		}
	}
	return info
}

// WriteText writes one line.
func (i Info) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "nodefall %s (commit %.12s, %s, %s)\n", i.Version, cmp.Or(i.Commit, "unknown"), i.Go, i.Platform)
	return err
}
