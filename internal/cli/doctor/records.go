package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	recordsCheck = "records"
	namedRecords = 10
)

// records reads as many as it has time for.
func (d Doctor) records(ctx context.Context, s *store.Store) (findings []Finding) {
	ctx, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	found, err := s.Inspect(ctx)
	c := check{name: recordsCheck}
	if len(found.Damaged) > 0 {
		findings = append(findings, c.found(Failed, "%d cannot be read, so counts that need them may be short: %s", len(found.Damaged), nameRecords(found.Damaged)).
			fix("Replace them with what is still known of them, and then run doctor again", nodefall(d.Settings, "repair")))
	}
	if len(found.Newer) > 0 {
		findings = append(findings, upgrade(c.found(Failed, "whatever needs these waits: %s", nameRecords(found.Newer))))
	}
	byName := func(a, b fact.Cluster) int { return cmp.Compare(a.String(), b.String()) }
	for _, cluster := range slices.SortedFunc(maps.Keys(found.UnlistedPods), byName) {
		f := check{recordsCheck, flagValue(cluster)}.found(Warning,
			"these Pods lost their past to a damaged record, so their services notify nobody: %s", firstOf(found.UnlistedPods[cluster]))
		findings = append(findings, f.fix("With kubectl's context on that cluster, list it again", d.onCluster("bootstrap", cluster)+" --prune"))
	}
	readAll := nodefall(d.Settings, "repair", "--dry-run")
	switch {
	case err != nil && ctx.Err() != nil:
		findings = append(findings, c.found(Skipped, "there was time for only the first %d", found.Records).fix("To read them all", readAll))
	case err != nil:
		findings = append(findings, c.found(Warning, "the reading stopped after %d: %v", found.Records, err).fix("Mend that, and read them all", readAll))
	case len(findings) == 0:
		findings = append(findings, c.found(OK, "all %d can be read", found.Records))
	}
	return findings
}

func nameRecords(records []store.Unreadable) string {
	names := make([]string, len(records))
	for i, u := range records {
		names[i] = fmt.Sprintf("%s %s (%s)", u.Collection, u.Key, u.Flaw)
	}
	return firstOf(names)
}

func firstOf(names []string) string {
	if len(names) <= namedRecords {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namedRecords], ", "), len(names)-namedRecords)
}
