// Package readcache saves a database that bills each read from sending again what has not changed.
//
// Its answers are never out of date. While a process keeps copies of a cluster's documents, every transaction
// that changes one also adds its key to a log. A reader reads that log, and then only the documents that it names.
package readcache

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	logFormat = 1
	// lease is how long writers keep a log up after a reader has asked for it.
	lease = 10 * time.Minute
	// maxLogBytes holds about 1,500 changes: over a minute of a cluster of 5,000 Nodes.
	maxLogBytes = 128 << 10
	// bytesPerChange is about what a change takes beside its key.
	bytesPerChange = 60
)

// collections are those that are logged, and so may be cached. Their keys start with their cluster.
var collections = []document.Collection{document.Pods, document.UIDlessEvents, document.Nodes, document.FollowedFamilies}

// Log lists the latest changes to one cluster's documents of one collection.
type Log struct {
	// ID is new each time that the log starts. It is empty while the log is stopped.
	ID          string    `json:"id,omitempty"`
	WantedUntil time.Time `json:"wantedUntil,omitzero"`
	// BusyUntil keeps a stopped log from being started again.
	BusyUntil time.Time `json:"busyUntil,omitzero"`
	// Count is that of all changes since the start, of which Latest holds the last.
	Count  int      `json:"count,omitempty"`
	Latest []Change `json:"latest,omitempty"`
}

// Change is one write of a document.
type Change struct {
	// Key is the document's, without its cluster.
	Key string `json:"key"`
	// Values are the hashes of the document's indexed values.
	Values []uint32 `json:"values,omitempty"`
}

func hash(value string) uint32 { return crc32.ChecksumIEEE([]byte(value)) }

func logRef(cluster string, collection document.Collection) document.Ref {
	return document.Ref{Collection: document.ChangeLogs, Key: cluster + "/" + string(collection)}
}

// splitKey parts PROJECT/LOCATION/CLUSTER from the rest of a key.
func splitKey(key string) (cluster, rest string) {
	parts := strings.SplitN(key, "/", 4)
	last := len(parts) - 1
	return strings.Join(parts[:last], "/"), parts[last]
}

// readLog takes a log that is missing or cannot be read for a stopped one.
func readLog(doc document.Document) Log {
	var log Log
	if doc.Format != logFormat || json.Unmarshal(doc.Body, &log) != nil {
		return Log{}
	}
	return log
}

func (l *Log) document(ref document.Ref, now time.Time) (document.Document, error) {
	body, err := json.Marshal(l)
	expires := now.Add(24 * time.Hour).Truncate(time.Second)
	return document.Document{Collection: ref.Collection, Key: ref.Key, Format: logFormat, Expires: expires, Body: body}, err
}

func (l *Log) add(docs []document.Document) {
	for _, doc := range docs {
		var change Change
		_, change.Key = splitKey(doc.Key)
		for _, value := range doc.Fields {
			if value != "" {
				change.Values = append(change.Values, hash(value))
			}
		}
		l.Latest = append(l.Latest, change)
	}
	l.Count += len(docs)

	size := 0
	for i, change := range slices.Backward(l.Latest) {
		size += len(change.Key) + bytesPerChange
		if size > maxLogBytes {
			l.Latest = l.Latest[i+1:]
			return
		}
	}
}

// position is a place in one run of a log.
type position struct {
	logID string
	count int
}

func (l *Log) end() position { return position{l.ID, l.Count} }

// since returns the changes after a position, and false if the log does not have them all.
func (l *Log) since(p position) ([]Change, bool) {
	missed := l.Count - p.count
	if p.logID != l.ID || missed < 0 || missed > len(l.Latest) {
		return nil, false
	}
	return l.Latest[len(l.Latest)-missed:], true
}
