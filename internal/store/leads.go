package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/nodefall/nodefall/internal/store/document"
)

// A large store takes longer to read than doctor has. So services leave it leads: the damaged records that they have met.

const maxLeads = 100

var leadsMark = document.Ref{Collection: document.Copies, Key: "leads"}

// leadsIn takes a missing or damaged list for an empty one.
func leadsIn(doc document.Document) (leads []document.Ref) {
	if json.Unmarshal(doc.Body, &leads) != nil {
		return nil
	}
	return leads
}

// AddLead has Inspect look at a record first. It must not be called from a report of OnUnreadable, which may be inside a transaction.
func (s *Store) AddLead(ctx context.Context, ref document.Ref) error {
	return s.db.Update(ctx, []document.Ref{leadsMark}, func(found map[document.Ref]document.Document) (_ []document.Document, err error) {
		leads := leadsIn(found[leadsMark])
		if slices.Contains(leads, ref) {
			return nil, nil
		}
		leads = append(leads, ref)
		doc := mark(leadsMark)
		doc.Body, err = json.Marshal(leads[max(len(leads)-maxLeads, 0):])
		return []document.Document{doc}, err
	})
}

// visitLeads visits those of the documents that still exist.
func (s *Store) visitLeads(ctx context.Context, visit func(document.Document)) error {
	marks, err := s.db.Get(ctx, leadsMark.Collection, []string{leadsMark.Key})
	if err != nil {
		return err
	}
	keys := map[document.Collection][]string{}
	for _, lead := range leadsIn(marks[leadsMark.Key]) {
		keys[lead.Collection] = append(keys[lead.Collection], lead.Key)
	}
	for _, collection := range document.Collections {
		if len(keys[collection]) == 0 {
			continue
		}
		found, err := s.db.Get(ctx, collection, keys[collection])
		if err != nil {
			return err
		}
		for _, doc := range found {
			visit(doc)
		}
	}
	return nil
}
