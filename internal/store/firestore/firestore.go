// Package firestore keeps documents in Cloud Firestore.
package firestore

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/firestore"
	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	parallelQueries = 8
	attempts        = 10
)

// Database is a document.Database on Firestore.
type Database struct {
	client *firestore.Client
}

// stored is a document as Firestore holds it.
type stored struct {
	Key      string    `firestore:"key"`
	Format   int       `firestore:"format"`
	Scope    string    `firestore:"scope,omitempty"`
	Name     string    `firestore:"name,omitempty"`
	Node     string    `firestore:"node,omitempty"`
	Workload string    `firestore:"workload,omitempty"`
	App      string    `firestore:"app,omitempty"`
	Until    time.Time `firestore:"until,omitempty"`
	// Expires is the TTL field. A zero time must be left out, or it would read as long past.
	Expires time.Time `firestore:"expires,omitempty"`
	Body    string    `firestore:"body"`
}

// Open prepares a client. It honours FIRESTORE_EMULATOR_HOST.
func Open(ctx context.Context, project, database string) (*Database, error) {
	client, err := firestore.NewClientWithDatabase(ctx, project, database)
	if err != nil {
		return nil, fmt.Errorf("connect to Firestore: %w", err)
	}
	return &Database{client: client}, nil
}

// ref hashes the key, which may hold slashes and would otherwise rise with time.
func (d *Database) ref(collection document.Collection, key string) *firestore.DocumentRef {
	return d.client.Collection(string(collection)).Doc(fact.NewID(key))
}

// Get implements document.Database.
func (d *Database) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	refs := make([]*firestore.DocumentRef, len(keys))
	for i, key := range keys {
		refs[i] = d.ref(collection, key)
	}
	docs, err := decode(d.client.GetAll(ctx, refs))
	found := make(map[string]document.Document, len(docs))
	for _, doc := range docs {
		found[doc.Key] = doc
	}
	return found, err
}

// Find implements document.Database.
func (d *Database) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	if !slices.Contains(document.Indexes, query.Index) {
		return nil, fmt.Errorf("no index of %s is declared", query.Index)
	}
	chunks := slices.Collect(slices.Chunk(query.Values, document.ValuesPerQuery))
	found := make([][]document.Document, len(chunks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, values := range chunks {
		group.Go(func() (err error) {
			q := d.client.Collection(string(query.Index.Collection)).Where(query.Index.Field.String(), "in", values)
			if query.Index.Ranged {
				q = q.Where("until", ">=", query.Since)
			}
			found[i], err = decode(q.Documents(ctx).GetAll())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// Update implements document.Database.
func (d *Database) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	wanted := make([]*firestore.DocumentRef, len(refs))
	for i, ref := range refs {
		wanted[i] = d.ref(ref.Collection, ref.Key)
	}
	return d.client.RunTransaction(ctx, func(_ context.Context, tx *firestore.Transaction) error {
		docs, err := decode(tx.GetAll(wanted))
		if err != nil {
			return err
		}
		found := make(map[document.Ref]document.Document, len(docs))
		for _, doc := range docs {
			found[doc.Ref()] = doc
		}
		changed, err := change(found)
		if err != nil {
			return err
		}
		for _, doc := range changed {
			f := doc.Fields
			if err := tx.Set(d.ref(doc.Collection, doc.Key), stored{
				Key: doc.Key, Format: doc.Format, Until: doc.Until, Expires: doc.Expires, Body: string(doc.Body),
				Scope: f[document.Scope], Name: f[document.Name], Node: f[document.Node], Workload: f[document.Workload], App: f[document.App],
			}); err != nil {
				return err
			}
		}
		return nil
	}, firestore.MaxAttempts(attempts))
}

// Delete implements document.Database.
func (d *Database) Delete(ctx context.Context, mark document.Document, refs []document.Ref) error {
	return d.client.RunTransaction(ctx, func(_ context.Context, tx *firestore.Transaction) error {
		found, err := decode(tx.GetAll([]*firestore.DocumentRef{d.ref(mark.Collection, mark.Key)}))
		if err != nil {
			return err
		}
		if len(found) == 0 || !bytes.Equal(found[0].Body, mark.Body) {
			return document.ErrMarkChanged
		}
		for _, ref := range refs {
			if err := tx.Delete(d.ref(ref.Collection, ref.Key)); err != nil {
				return err
			}
		}
		return nil
	}, firestore.MaxAttempts(attempts))
}

// Sweep does nothing: Firestore's TTL policies delete what has expired.
func (*Database) Sweep(context.Context, time.Time) error { return nil }

// Close implements document.Database.
func (d *Database) Close() error { return d.client.Close() }

func decode(snapshots []*firestore.DocumentSnapshot, err error) ([]document.Document, error) {
	if err != nil {
		return nil, err
	}
	docs := make([]document.Document, 0, len(snapshots))
	for _, snapshot := range snapshots {
		if !snapshot.Exists() {
			continue
		}
		var s stored
		if snapshot.DataTo(&s) != nil {
			s = withoutBody(snapshot)
		}
		docs = append(docs, document.Document{
			Collection: document.Collection(snapshot.Ref.Parent.ID),
			Key:        s.Key, Format: s.Format, Until: s.Until, Expires: s.Expires, Body: []byte(s.Body),
			Fields: document.Fields{document.Scope: s.Scope, document.Name: s.Name, document.Node: s.Node, document.Workload: s.Workload, document.App: s.App},
		})
	}
	return docs, nil
}

// withoutBody keeps what it can of a document that has a field of the wrong type. With no format, it reads as damaged.
func withoutBody(snapshot *firestore.DocumentSnapshot) stored {
	data := snapshot.Data()
	text := func(field string) string {
		value, _ := data[field].(string)
		return value
	}
	s := stored{Key: text("key"), Scope: text("scope"), Name: text("name"), Node: text("node"), Workload: text("workload"), App: text("app")}
	s.Until, _ = data["until"].(time.Time)
	s.Expires, _ = data["expires"].(time.Time)
	return s
}
