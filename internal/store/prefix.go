package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// shownCandidates bounds the IDs that an AmbiguousIDError lists.
const shownCandidates = 10

var startOfShortID = regexp.MustCompile(`^[0-9a-f]{1,9}$`)

// AmbiguousIDError says that a text could mean several episodes or incidents.
type AmbiguousIDError struct {
	Given string
	// Candidates are full IDs.
	Candidates []string
}

func (e *AmbiguousIDError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q is the start of %d IDs; give more of one:", e.Given, len(e.Candidates))
	shown := e.Candidates[:min(len(e.Candidates), shownCandidates)]
	for _, id := range shown {
		fmt.Fprintf(&text, "\n  %s  %s", projection.ShortID(id), id)
	}
	if more := len(e.Candidates) - len(shown); more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
}

// MatchID returns the one of the full IDs that id names: in full, in short, or by the start of either.
// It is empty if there is none. Several give an AmbiguousIDError.
func MatchID(id string, among []string) (string, error) {
	if slices.Contains(among, id) {
		return id, nil
	}
	short, partial := shortForm(id), isPrefix(id)
	matches := slices.DeleteFunc(slices.Clone(among), func(full string) bool {
		if partial && strings.Contains(id, "/") {
			return !strings.HasPrefix(full, id)
		}
		return short == "" || !strings.HasPrefix(projection.ShortID(full), short)
	})
	slices.Sort(matches)
	switch matches = slices.Compact(matches); len(matches) {
	case 0:
		return "", nil
	case 1:
		return matches[0], nil
	}
	return "", &AmbiguousIDError{Given: id, Candidates: matches}
}

// isPrefix reports whether id can only be the start of an ID. No index finds that, so it takes a read of every record.
func isPrefix(id string) bool {
	if !strings.Contains(id, "/") {
		return startOfShortID.MatchString(shortForm(id))
	}
	_, notEpisode := projection.ParseEpisodeID(id)
	_, isIncident := incident.ClusterOf(id)
	return notEpisode != nil && !isIncident
}

// mayName reports whether id is the full ID, its short form, or the start of either.
func mayName(id, full string) bool {
	match, _ := MatchID(id, []string{full}) // One ID cannot be ambiguous.
	return match != ""
}

// search visits the records among which are those that id names.
func (t table[R]) search(ctx context.Context, id string, byName, all document.Index, visit func(R)) error {
	visitEach := func(records []R) error {
		for _, record := range records {
			visit(record)
		}
		return nil
	}
	if isPrefix(id) {
		return t.walk(ctx, all, time.Time{}, everything, visitEach)
	}
	found, err := t.find(ctx, byName, time.Time{}, shortForm(id))
	if err != nil {
		return err
	}
	return visitEach(found)
}
