// Package repair finds the damaged records of a store, and replaces them with what is still known.
package repair

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// Repair is one run's parts and choices.
type Repair struct {
	Store  *store.Store
	DryRun bool
	Now    time.Time
	// Signal is called only if workflows have something to work out again.
	Signal func(context.Context, Work) error
}

// Work is what workflows must do.
type Work struct {
	// Episodes are to be recorrelated.
	Episodes []string
	Wakes    []ingest.Wake
}

// Result is what a run found.
type Result struct {
	Records int      `json:"records"`
	Damaged []Record `json:"damaged"`
	// Newer counts the records of a newer format, which are left as they are.
	Newer    int  `json:"newer"`
	Repaired bool `json:"repaired"`
}

// Record is a damaged record.
type Record struct {
	Collection document.Collection `json:"collection"`
	Key        string              `json:"key"`
	Flaw       store.Flaw          `json:"flaw"`
}

// Run reads the whole store. It signals before it writes, so that a run that fails can be repeated.
func (r Repair) Run(ctx context.Context) (Result, error) {
	found, err := r.Store.Inspect(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("read the store: %w", err)
	}
	result := Result{Records: found.Records, Damaged: []Record{}, Newer: len(found.Newer)}
	for _, u := range found.Damaged {
		result.Damaged = append(result.Damaged, Record{u.Collection, u.Key, u.Flaw})
	}
	if r.DryRun || len(found.Damaged) == 0 {
		return result, nil
	}
	feeds, err := r.Store.Feeds(ctx)
	if err != nil {
		return Result{}, err
	}
	work, rest := r.plan(found.Damaged, feeds)
	if len(work.Episodes)+len(work.Wakes) > 0 {
		if err := r.Signal(ctx, work); err != nil {
			return Result{}, err
		}
	}
	result.Repaired = true
	return result, r.Store.Repair(ctx, rest)
}

// plan also returns the records to replace here. A dip is left to its workflow, which must find it damaged.
func (r Repair) plan(damaged []store.Unreadable, feeds []projection.Feed) (work Work, rest []store.Unreadable) {
	for _, u := range damaged {
		if wake, isDip := r.wakeForDip(u, feeds); isDip {
			work.Wakes = append(work.Wakes, wake)
			continue
		}
		rest = append(rest, u)
		if id := u.Episode(); id != "" && !slices.Contains(work.Episodes, id) {
			work.Episodes = append(work.Episodes, id)
		}
		if cluster, ok := incident.ClusterOf(u.Key); ok && u.Collection == document.Incidents {
			work.Wakes = append(work.Wakes, ingest.Wake{Workflow: follow.WorkflowID(cluster), News: follow.News{Repeat: true}})
		}
	}
	return work, rest
}

func (r Repair) wakeForDip(u store.Unreadable, feeds []projection.Feed) (ingest.Wake, bool) {
	for _, feed := range feeds {
		if d, ok := u.DipIn(feed.Cluster); ok {
			return ingest.Wake{Workflow: follow.WorkflowID(feed.Cluster), News: follow.NewsOfUnreadable(d, r.Now)}, true
		}
	}
	return ingest.Wake{}, false
}

// WriteText lists the damaged records, and says what comes next.
func (r Result) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, record := range r.Damaged {
		fmt.Fprintf(&text, "%s %s: %s\n", record.Collection, termtext.Line(record.Key), record.Flaw)
	}
	fmt.Fprintf(&text, "Records read: %d. Damaged: %d.\n", r.Records, len(r.Damaged))
	if r.Repaired {
		text.WriteString("They are replaced, or handed to the workers. Run nodefall doctor to see whether a cluster must be bootstrapped.\n")
	}
	// Doctor cannot tell a replaced Node from one that only a binding names.
	if r.Repaired && slices.ContainsFunc(r.Damaged, func(record Record) bool { return record.Collection == document.Nodes }) {
		text.WriteString("Bootstrap the clusters of those Nodes, whatever doctor says. Until then their losses are unknown.\n")
	}
	if r.Newer > 0 {
		fmt.Fprintf(&text, "Of a newer format, and left as they are: %d. Upgrade nodefall.\n", r.Newer)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
