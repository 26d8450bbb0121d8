package snapshot

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/goccy/go-json"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/apicall"
	"github.com/nodefall/nodefall/internal/source/kube"
	"github.com/nodefall/nodefall/internal/source/logfile"
	"github.com/nodefall/nodefall/internal/text/textfile"
)

const (
	saveCommand = "kubectl get nodes,pods -A -o json"
	// clockSkew is how far our clock may be from the API server's.
	clockSkew = 2 * time.Second
	// fileBlur allows for a time that somebody noted down around running kubectl.
	fileBlur = time.Minute
	// maxClockLead is so long that a file reads the same on a machine whose own clock is wrong.
	maxClockLead = 365 * 24 * time.Hour
)

// List takes a snapshot of a live cluster.
func List(ctx context.Context, client *kube.Client) (*Snapshot, error) {
	s, began := &Snapshot{}, time.Now()
	for _, list := range []struct{ resource, kind string }{{"nodes", "Node"}, {"pods", "Pod"}} {
		err := client.List(ctx, schema.GroupVersionResource{Version: "v1", Resource: list.resource}, func(item []byte) error {
			return s.add(item, list.kind)
		})
		if err != nil {
			return nil, err
		}
	}
	s.At, s.Blur = fact.Instant(time.Now()), time.Since(began)+clockSkew
	return s, nil
}

// ReadFile reads what kubectl printed at the given time; "-" is stdin. With a zero
// time it takes the newest timestamp in the file, which cannot be too late.
func ReadFile(path string, stdin io.Reader, at time.Time) (*Snapshot, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stdin = file
	}
	s := &Snapshot{At: fact.Instant(at), Blur: fileBlur}
	if err := s.read(stdin); err != nil {
		return nil, fmt.Errorf("snapshot %s: %w; save it with: %s", path, err, saveCommand)
	}
	if s.Newest.After(time.Now().Add(maxClockLead)) {
		return nil, fmt.Errorf("snapshot %s has an object that changed at %s, which is in the future: remove it, or check this machine's clock",
			path, s.Newest.Format(time.RFC3339))
	}
	if at.IsZero() {
		s.At, s.estimated = s.Newest.Add(time.Second), true
	} else if s.Newest.Sub(at) > fileBlur {
		return nil, fmt.Errorf("snapshot %s cannot be from %s: an object in it changed at %s; check the time zone of --snapshot-at",
			path, s.At.Format(time.RFC3339), s.Newest.Format(time.RFC3339))
	}
	return s, nil
}

// read streams the items of one list, or of several in a row.
func (s *Snapshot) read(r io.Reader) error {
	text, err := textfile.Open(r)
	if err != nil {
		return err
	}
	err = s.readLists(newBoundedDecoder(text))
	if syntax, ok := errors.AsType[*stdjson.SyntaxError](err); ok {
		return fmt.Errorf("it is not valid JSON at byte %d", syntax.Offset)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut off")
	}
	if err != nil {
		return err
	}
	// Trusting half a list would make the other half look like nothing.
	if len(s.nodes) == 0 || len(s.pods) == 0 {
		return fmt.Errorf("it lists %d Nodes and %d Pods, and must have both", len(s.nodes), len(s.pods))
	}
	return nil
}

func (s *Snapshot) readLists(decoder *stdjson.Decoder) error {
	for decoder.More() {
		if err := s.readList(decoder); err != nil {
			return err
		}
	}
	// More is also false after a failed read.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *Snapshot) readList(decoder *stdjson.Decoder) error {
	if err := expect(decoder, '{'); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			err = s.readItems(decoder)
		} else {
			err = decoder.Decode(new(stdjson.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	return expect(decoder, '}')
}

func (s *Snapshot) readItems(decoder *stdjson.Decoder) error {
	if err := expect(decoder, '['); err != nil {
		return err
	}
	var item stdjson.RawMessage
	for n := 1; decoder.More(); n++ {
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := s.add(item, ""); err != nil {
			return fmt.Errorf("item %d: %w", n, err)
		}
	}
	return expect(decoder, ']')
}

func expect(decoder *stdjson.Decoder, want stdjson.Delim) error {
	token, err := decoder.Token()
	if err == nil && token != want {
		return errors.New("it is not a Kubernetes list")
	}
	return err
}

// add takes the kind from the item, unless its list has said what it is.
func (s *Snapshot) add(item []byte, kind string) error {
	if err := logfile.CheckLimits(item); err != nil {
		return err
	}
	o := apicall.Object{Kind: kind}
	malformed := json.Unmarshal(item, &o) != nil
	switch {
	case malformed && (o.Kind == "" || o.Kind == "Node" || o.Kind == "Pod"):
		return errors.New("a field has the wrong type")
	case o.Kind == "Node":
		s.noteLeaving(item)
		return s.AddNode(&o)
	case o.Kind == "Pod":
		return s.AddPod(&o)
	}
	return nil
}
