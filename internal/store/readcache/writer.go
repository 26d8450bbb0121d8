package readcache

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	// busyChanges in one transaction stop a log for busyPause. In a storm it would
	// overflow between two reads, and would only make the writers wait for each other.
	busyChanges = 300
	busyPause   = time.Minute
)

// Writer is a database that keeps up the logs which readers have started. Every writer must go through one.
type Writer struct {
	document.Database
	Now func() time.Time
}

// Update implements document.Database.
func (w Writer) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	withLogs := slices.Clone(refs)
	for _, ref := range refs {
		log, isLogged := logOf(ref)
		if isLogged && !slices.Contains(withLogs[len(refs):], log) {
			withLogs = append(withLogs, log)
		}
	}
	return w.Database.Update(ctx, withLogs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		changed, err := change(found)
		if err != nil {
			return nil, err
		}
		w.stampFeeds(found, changed)
		logs, err := w.logChanges(found, changed)
		return append(changed, logs...), err
	})
}

func logOf(ref document.Ref) (document.Ref, bool) {
	if !slices.Contains(collections, ref.Collection) {
		return document.Ref{}, false
	}
	cluster, _ := splitKey(ref.Key)
	return logRef(cluster, ref.Collection), true
}

// logChanges returns the logs to write with the changed documents.
func (w Writer) logChanges(found map[document.Ref]document.Document, changed []document.Document) ([]document.Document, error) {
	byLog := map[document.Ref][]document.Document{}
	for _, doc := range changed {
		if ref, isLogged := logOf(doc.Ref()); isLogged {
			byLog[ref] = append(byLog[ref], doc)
		}
	}
	now := w.Now().UTC()
	var logs []document.Document
	for ref, docs := range byLog {
		log := readLog(found[ref])
		switch {
		case log.ID == "":
			continue
		case len(docs) > busyChanges:
			log = Log{BusyUntil: now.Add(busyPause)}
		case now.After(log.WantedUntil):
			log = Log{} // It is stopped by a write, so that no reader has to agree with our clock.
		default:
			log.add(docs)
		}
		doc, err := log.document(ref, now)
		if err != nil {
			return nil, err
		}
		logs = append(logs, doc)
	}
	return logs, nil
}
