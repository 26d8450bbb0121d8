package report

import (
	"path"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/dip"
)

// Filter narrows a report to some services. Its values are names, or patterns such as shop-*.
type Filter struct {
	Namespaces []string `json:"namespaces,omitempty"`
	// Services are NAME or NAMESPACE/NAME.
	Services []string `json:"services,omitempty"`
}

func (f Filter) isSet() bool { return len(f.Namespaces)+len(f.Services) > 0 }

// admits takes all the names that a service goes by.
func (f Filter) admits(namespace string, names ...string) bool {
	if len(f.Namespaces) > 0 && dip.MatchNamespace(f.Namespaces, namespace) < 0 {
		return false
	}
	isNamed := func(pattern string) bool {
		if !strings.Contains(pattern, "/") {
			pattern = "*/" + pattern
		}
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(pattern, namespace+"/"+name) // The flag is checked when it is read.
			return matched
		})
	}
	return len(f.Services) == 0 || slices.ContainsFunc(f.Services, isNamed)
}

// admitsDip also knows twins by either Deployment's name.
func (f Filter) admitsDip(d *dip.Dip) bool {
	names := []string{d.Service}
	for _, w := range d.Workloads {
		names = append(names, w.Name)
	}
	return f.admits(d.Namespace, names...)
}
