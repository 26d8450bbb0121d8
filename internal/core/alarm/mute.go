package alarm

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	// DefaultMute is how long a mute lasts unless its author says otherwise.
	DefaultMute = 2 * time.Hour
	// LongestMute keeps a mute from being forgotten. A service that should never notify has a rule with ignore.
	LongestMute = 30 * 24 * time.Hour
	// maxMutes keeps their one record under Firestore's size limit.
	maxMutes = 1000
)

// ErrBadMute begins the error for a mute that is refused.
var ErrBadMute = errors.New("cannot mute")

// Mute stops the mentions and pages of some services for a time.
type Mute struct {
	// Pattern matches namespace/service.
	Pattern string `json:"pattern"`
	// Cluster is empty for all clusters.
	Cluster fact.Cluster `json:"cluster,omitzero"`
	By      string       `json:"by"`
	At      time.Time    `json:"at"`
	Until   time.Time    `json:"until"`
}

func (m Mute) validate() error {
	if err := dip.CheckPattern(m.Pattern); err != nil {
		return fmt.Errorf("%w %.100q: %w", ErrBadMute, m.Pattern, err)
	}
	if length := m.Until.Sub(m.At); length <= 0 || length > LongestMute {
		return fmt.Errorf("%w for that long: use up to 30d or, to silence a service for good, a rule with ignore", ErrBadMute)
	}
	return nil
}

var unusualInName = regexp.MustCompile(`[^a-z0-9/._:-]`)

// PatternFor returns the pattern that mutes one service, whatever its name holds.
func PatternFor(service string) string {
	return unusualInName.ReplaceAllString(strings.ToLower(service), "?")
}

// Covers reports whether the mute is about a service, whether or not it has expired.
func (m Mute) Covers(cluster fact.Cluster, service string) bool {
	matched, _ := path.Match(m.Pattern, strings.ToLower(service)) // Twins are named by a label, which may have capitals.
	return matched && m.appliesTo(cluster)
}

func (m Mute) appliesTo(cluster fact.Cluster) bool {
	return m.Cluster == fact.Cluster{} || m.Cluster.Matches(cluster)
}

// Mutes is a list of mutes, oldest first.
type Mutes []Mute

// Active returns those that have not expired.
func (mutes Mutes) Active(now time.Time) Mutes {
	return slices.DeleteFunc(append(Mutes{}, mutes...), func(m Mute) bool { return !m.Until.After(now) })
}

// Of returns the mute of a service that lasts longest.
func (mutes Mutes) Of(cluster fact.Cluster, service string) (longest Mute, ok bool) {
	for _, m := range mutes {
		if m.Covers(cluster, service) && m.Until.After(longest.Until) {
			longest, ok = m, true
		}
	}
	return longest, ok
}

// With checks a mute and adds it, in place of one with the same pattern and cluster.
func (mutes Mutes) With(added Mute) (Mutes, error) {
	if err := added.validate(); err != nil {
		return mutes, err
	}
	kept := slices.DeleteFunc(mutes.Active(added.At), func(m Mute) bool { return m.Pattern == added.Pattern && m.Cluster == added.Cluster })
	if len(kept) >= maxMutes || bulk.Of(kept) >= bulk.Record {
		return mutes, fmt.Errorf("%w over %d patterns at once: use a wider one, such as NAMESPACE/*", ErrBadMute, len(kept))
	}
	return append(kept, added), nil
}

// Without lifts the mutes whose patterns a pattern takes in, and that hold in a cluster, or in any if that is empty.
func (mutes Mutes) Without(pattern string, cluster fact.Cluster) (kept, lifted Mutes) {
	for _, m := range mutes {
		takesIn, _ := path.Match(pattern, m.Pattern) // A broken pattern lifts nothing.
		if (takesIn || m.Pattern == pattern) && (cluster == fact.Cluster{} || m.appliesTo(cluster)) {
			lifted = append(lifted, m)
		} else {
			kept = append(kept, m)
		}
	}
	return kept, lifted
}
