package fact

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Reason says why an entry changed nothing.
type Reason string

// Entries that are ignored by design.
const (
	NotAudit   Reason = "not-an-audit-entry"
	Irrelevant Reason = "irrelevant"
	FailedCall Reason = "failed-call"
	DryRun     Reason = "dry-run"
	Truncated  Reason = "truncated"
	Stale      Reason = "stale"
)

// Permanent errors: retrying the entry cannot help.
const (
	Malformed     Reason = "malformed"
	Conflict      Reason = "conflict"
	NotOurCluster Reason = "not-our-cluster"
	NotAClusterVM Reason = "not-a-cluster-vm"
	OtherSource   Reason = "other-source"
	Unstorable    Reason = "unstorable" // its record would pass a limit of the store
)

// Parsed is what a parser made of one log entry.
type Parsed struct {
	Facts []Fact
	Pasts []Past
	// Ignored says why there are no facts.
	Ignored Reason
	// Truncated is set when the entry lost its bodies, and Split when that is
	// because it is one part of several.
	Truncated, Split bool
}

// maxText is the longest name that Kubernetes allows.
const maxText = 253

// ParseTime reads an RFC 3339 event time. The error never quotes the input.
func ParseTime(s string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, s)
	if err != nil || t.Year() < 2000 || t.Year() > 2200 {
		return time.Time{}, errors.New("no valid timestamp")
	}
	return Instant(t), nil
}

// ValidateAndCopy checks a parser's facts and copies their strings. A decoded string
// points into the raw entry, and would keep all of it in memory.
func ValidateAndCopy(facts []Fact) error {
	for i := range facts {
		if err := facts[i].validateAndCopy(); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fact) validateAndCopy() error {
	if !f.Cluster.valid() {
		return errors.New("no valid project, location or cluster name")
	}
	// The object's names are copied apart from the rest, because a record keeps them only once.
	if err := copyTexts(&f.Cluster.Project, &f.Cluster.Location, &f.Cluster.Name, &f.Namespace, &f.Name, &f.UID); err != nil {
		return err
	}
	texts := make([]*string, 0, 11)
	if p := f.Pod; p != nil {
		texts = append(texts, &p.Node, &p.NodeUID, (*string)(&p.Owner.Kind), &p.Owner.Name, &p.Owner.App,
			&p.Owner.Instance, &p.Owner.Component, &p.Owner.Template)
	}
	if n := f.Node; n != nil {
		texts = append(texts, &n.Zone, &n.Pool, &n.MachineType)
	}
	if l := f.Loss; l != nil {
		texts = append(texts, &l.Zone, &l.Pool)
		if l.Drain != nil {
			for i := range l.Drain.HeldBy {
				hold := &l.Drain.HeldBy[i]
				texts = append(texts, &hold.Namespace, &hold.Pod, &hold.Name)
			}
		}
	}
	return copyTexts(texts...)
}

// copyTexts checks strings, and moves them into one new allocation.
func copyTexts(texts ...*string) error {
	var all strings.Builder
	size := 0
	for _, text := range texts {
		if !isText(*text) {
			return fmt.Errorf("a name is over %d bytes long or holds control characters", maxText)
		}
		size += len(*text)
	}
	all.Grow(size)
	for _, text := range texts {
		all.WriteString(*text)
	}
	rest := all.String()
	for _, text := range texts {
		*text, rest = rest[:len(*text)], rest[len(*text):]
	}
	return nil
}

func isText(s string) bool {
	if len(s) > maxText {
		return false
	}
	for i := range len(s) {
		if s[i]-' ' > '~'-' ' { // not printable ASCII
			return !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError })
		}
	}
	return true
}
