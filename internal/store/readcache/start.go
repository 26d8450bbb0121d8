package readcache

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

// log returns the collection's log, and starts it or extends its lease if need be. It may stay stopped.
func (r Reader) log(ctx context.Context, collection document.Collection) (Log, error) {
	if trusted, err := r.trustsLogs(ctx); !trusted {
		return Log{}, err
	}
	ref := logRef(r.Cluster, collection)
	found, err := r.Database.Get(ctx, ref.Collection, []string{ref.Key})
	log, now := readLog(found[ref.Key]), r.Cache.now().UTC()
	if err != nil || !log.needsLease(now) {
		return log, err
	}
	err = r.Update(ctx, []document.Ref{ref}, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		log = readLog(found[ref])
		if !log.needsLease(now) {
			return nil, nil
		}
		if log.ID == "" {
			log = Log{ID: rand.Text()}
		}
		log.WantedUntil = now.Add(lease)
		doc, err := log.document(ref, now)
		return []document.Document{doc}, err
	})
	return log, err
}

func (l *Log) needsLease(now time.Time) bool {
	return l.WantedUntil.Sub(now) < lease/2 && !now.Before(l.BusyUntil)
}
