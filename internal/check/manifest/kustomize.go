package manifest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const kustomizeAdvice = "which was not applied; check the output of `kustomize build` instead"

func patchNote(m *Meta) Note {
	return Note{Position: m.Position, Message: m.Ref.String() + " is not a whole object and looks like a Kustomize patch, " + kustomizeAdvice}
}

func isKustomization(fileName, apiVersion string) bool {
	base := filepath.Base(fileName)
	byName := apiVersion == "" && slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, base)
	return byName || strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/")
}

func isJSONPatch(n *yaml.Node) bool {
	return n.Kind == yaml.SequenceNode && len(n.Content) > 0 &&
		field(n.Content[0], "op").Value != "" && field(n.Content[0], "path").Value != ""
}

// patchFiles lists the files that a Kustomization applies as patches. A patch
// can look like a whole object, so its shape alone does not always tell.
func patchFiles(kustomization *yaml.Node) []string {
	var files []string
	for _, list := range []string{"patches", "patchesStrategicMerge"} {
		for _, entry := range field(kustomization, list).Content {
			if path := cmp.Or(field(entry, "path").Value, entry.Value); path != "" {
				files = append(files, path)
			}
		}
	}
	return files
}
