package manifest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/nodefall/nodefall/internal/text/textfile"
)

// maxFileBytes bounds the memory of a parsed tree, which is some 20 times its text.
const maxFileBytes = 64 << 20

const stdinName = "<stdin>"

type file struct {
	name string
	text []byte
	// named files were asked for. Others were met in a folder, and may be anything.
	named bool
	docs  []*document
}

// Read reads files, folders and, for "-", stdin. It fails only when one of them
// cannot be opened or is too large; whatever else goes wrong becomes a Note.
// A namespace, if given, is that of the objects that name none.
func Read(paths []string, stdin io.Reader, namespace string) (*Set, error) {
	l := loader{seen: map[string]bool{}}
	for _, path := range paths {
		if err := l.load(path, stdin); err != nil {
			return nil, err
		}
	}
	parseAll(l.files)

	patches := map[string]bool{}
	for _, f := range l.files {
		for _, doc := range f.docs {
			for _, patch := range doc.patches {
				patches[filepath.Join(filepath.Dir(f.name), patch)] = true
			}
		}
	}
	var records []record
	var notes []Note
	for _, f := range l.files {
		fileRecords, fileNotes := f.contents(patches[filepath.Clean(f.name)])
		records, notes = append(records, fileRecords...), append(notes, fileNotes...)
	}
	fillNamespaces(records, namespace)
	return assemble(records, notes), nil
}

func (f *file) contents(isPatch bool) (records []record, notes []Note) {
	whole := func(message string) []Note { return []Note{{Position: Position{File: f.name}, Message: message}} }
	objects := 0
	for _, doc := range f.docs {
		if doc.unrendered {
			return nil, whole("an unrendered Helm template, which was not assessed; check the output of `helm template` instead")
		}
		records, notes = append(records, doc.records...), append(notes, doc.notes...)
		objects += doc.objects
	}
	switch {
	case isPatch:
		return nil, whole("a Kustomize patch, " + kustomizeAdvice)
	case f.named && objects == 0 && len(notes) == 0:
		return nil, whole("holds no Kubernetes objects")
	}
	return records, notes
}

func parseAll(files []*file) {
	queue := make(chan *document, 64)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for doc := range queue {
				doc.parse()
			}
		})
	}
	for _, f := range files {
		f.docs = split(f)
		for _, doc := range f.docs {
			queue <- doc
		}
	}
	close(queue)
	workers.Wait()
}

type loader struct {
	files []*file
	seen  map[string]bool
}

func (l *loader) load(path string, stdin io.Reader) error {
	if path == "-" {
		return l.add(stdinName, stdin, true)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("read manifests: %w", err)
	}
	if !info.IsDir() {
		return l.open(path, true)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		unwanted := name != "." && strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
		switch {
		case entry.IsDir() && unwanted:
			return fs.SkipDir
		case entry.IsDir() || unwanted || !isManifestName(entry.Name()):
			return nil
		}
		return l.open(filepath.Join(path, name), false)
	})
}

func isManifestName(name string) bool {
	return name == "Kustomization" || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (l *loader) open(path string, named bool) error {
	if absolute, err := filepath.Abs(path); err == nil {
		if l.seen[absolute] {
			return nil
		}
		l.seen[absolute] = true
	}
	f, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("read manifests: %w", err)
	}
	defer f.Close()
	return l.add(path, f, named)
}

func (l *loader) add(name string, r io.Reader, named bool) error {
	text, err := io.ReadAll(io.LimitReader(textfile.UTF8(r), maxFileBytes+1))
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s is larger than %d MiB: split it, or read the cluster with --kubeconfig", name, maxFileBytes>>20)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	// Files that were joined with cat keep their byte-order marks.
	text = bytes.ReplaceAll(text, []byte("\n\uFEFF"), []byte("\n"))
	l.files = append(l.files, &file{name: name, text: text, named: named})
	return nil
}
