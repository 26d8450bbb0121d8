package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"google.golang.org/grpc/codes"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

// mayWrite is W_OK of access(2).
const mayWrite = 2

func (d Doctor) store(ctx context.Context) ([]Finding, []projection.Feed) {
	unbounded := ctx
	ctx, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	if path, local := sqlitePath(d.Settings); local {
		// Opening an empty file would make a store of it.
		if file, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && file.Size() == 0 {
			return []Finding{storeCheck(d.Settings).found(Failed, "there is no store at %s", path).
				fix("Correct --store, or start nodefall, which creates it", service(d.Settings, "serve"))}, nil
		}
	}
	s, err := openInTime(ctx, d.Settings)
	if err != nil {
		return []Finding{unopened(d.Settings, err)}, nil
	}
	defer s.Close()
	findings, feeds := checkStore(ctx, s, d.Settings)
	if failed(findings) {
		return findings, feeds
	}
	return slices.Concat(findings, d.storedPages(ctx, s), d.records(unbounded, s)), feeds
}

// openInTime does not sit out SQLite's wait for a lock, which ignores the context.
func openInTime(ctx context.Context, settings *config.Settings) (*store.Store, error) {
	var s *store.Store
	opened := make(chan error)
	go func() {
		var err error
		s, err = store.OpenExisting(ctx, settings.StoreOptions())
		select {
		case opened <- err:
		case <-ctx.Done():
			if err == nil {
				s.Close()
			}
		}
	}()
	select {
	case err := <-opened:
		return s, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func sqlitePath(settings *config.Settings) (string, bool) {
	return settings.Store.Path(), settings.Store.Kind() == store.SQLite
}

func storeCheck(settings *config.Settings) check { return check{"store", settings.Store.String()} }

// NoStore words the error of a store that could not be opened.
func NoStore(settings *config.Settings, err error) error {
	if errors.Is(err, store.ErrNoProject) || errors.Is(err, context.Canceled) {
		return err // A wrong call, or a request to stop.
	}
	return refusal(unopened(settings, err))
}

func unopened(settings *config.Settings, err error) Finding {
	f := storeCheck(settings).found(Failed, "%v", err)
	if path, local := sqlitePath(settings); local {
		return sqliteFault(storeCheck(settings), path, err)
	} else if errors.Is(err, store.ErrNoProject) {
		return needsProject(f)
	} else if settings.Store.Kind() == store.Postgres {
		return postgresFault(settings, err)
	}
	return needsCredentials(f)
}

// checkStore tries every query, and returns the feeds if all of them work.
func checkStore(ctx context.Context, s *store.Store, settings *config.Settings) ([]Finding, []projection.Feed) {
	faults := each(document.Indexes, func(index document.Index) []Finding {
		if err := s.Probe(ctx, index); err != nil {
			return []Finding{storeFault(settings, index, err)}
		}
		return nil
	})
	if len(faults) > 0 {
		// A store that is down fails every query, and is one fault.
		return slices.CompactFunc(faults, func(a, b Finding) bool { return a.Fix == b.Fix }), nil
	}
	feeds, err := s.Feeds(ctx)
	if err == nil {
		err = s.CheckWritable(ctx)
	}
	if path, local := sqlitePath(settings); local && err == nil {
		// SQLite opens a read-only file without complaint. Opening it again here would drop its locks.
		err = os.NewSyscallError("write "+path, syscall.Access(path, mayWrite))
	}
	if err != nil {
		return []Finding{storeFault(settings, document.AllFeeds, err)}, nil
	}
	return []Finding{storeCheck(settings).found(OK, "answers all %d queries", len(document.Indexes))}, feeds
}

func storeFault(settings *config.Settings, index document.Index, err error) Finding {
	switch address := settings.Store; {
	case errors.Is(err, store.ErrUnfinishedCopy):
		return storeCheck(settings).found(Failed, "a copy into it has not finished").onStart(refuse).
			fix("Wait for the copy or, if it was cut short, run it again", `nodefall copy --from "${SOURCE:?the store to copy}" `+shell("--to", address.String(), "--replace"))
	case address.Kind() == store.SQLite:
		return sqliteFault(storeCheck(settings), address.Path(), err)
	case address.Kind() == store.Postgres:
		return postgresFault(settings, err)
	default:
		return firestoreFault(settings, index, err)
	}
}

func tooNew(c check, err error) (Finding, bool) {
	return upgrade(c.found(Failed, "%v", err)).onStart(refuse), strings.HasSuffix(err.Error(), "upgrade nodefall")
}

func upgrade(f Finding) Finding {
	return f.fix("Upgrade", "go install github.com/nodefall/nodefall/cmd/nodefall@latest")
}

func sqliteFault(c check, path string, err error) Finding {
	if f, is := tooNew(c, err); is {
		return f
	}
	code, cause := googleStatus(err)
	f := c.found(Failed, "%s", cause).onStart(refuse)
	_, noFolder := os.Stat(filepath.Dir(path))
	switch {
	case code == codes.DeadlineExceeded || strings.Contains(cause, "SQLITE_BUSY") || strings.Contains(cause, "interrupted"):
		return c.found(Failed, "another process holds it locked").onStart(wait).fix("Find it", shell("lsof", "--", path))
	case errors.Is(noFolder, os.ErrNotExist):
		return f.fix("Correct --store, or create the folder", shell("mkdir", "-p", "--", filepath.Dir(path)))
	case strings.Contains(cause, "not a database") || strings.Contains(cause, "malformed") || strings.Contains(cause, "other program"):
		return f.fix("Correct --store, or move the file aside to start afresh", shell("mv", "-n", "--", path, path+".old"))
	default:
		return f.fix("Correct --store, or let nodefall's user write the file and its folder", shell("ls", "-ld", "--", filepath.Dir(path), path))
	}
}

func firestoreFault(settings *config.Settings, index document.Index, err error) Finding {
	c := storeCheck(settings)
	if f, is := tooNew(c, err); is {
		return f
	}
	gcloud := func(words ...string) string {
		return "gcloud firestore " + shell(append(words, "--project="+settings.Project, "--database="+settings.FirestoreDatabase)...)
	}
	switch code, cause := googleStatus(err); {
	case code == codes.FailedPrecondition && strings.Contains(cause, "building"):
		return c.found(Failed, "an index is still being built").onStart(wait).fix("Wait until every index is ready", gcloud("indexes", "composite", "list"))
	case code == codes.FailedPrecondition && strings.Contains(cause, "index"):
		create := gcloud("indexes", "fields", "update", index.Field.String(), "--collection-group="+string(index.Collection), "--index=order=ascending")
		if index.Ranged {
			create = gcloud("indexes", "composite", "create", "--collection-group="+string(index.Collection),
				"--field-config=field-path="+index.Field.String()+",order=ascending", "--field-config=field-path=until,order=ascending")
		}
		return c.found(Failed, "the index of %s is missing", index).onStart(refuse).fix("Create it", create)
	case code == codes.NotFound || code == codes.FailedPrecondition || code == codes.InvalidArgument:
		return c.found(Failed, "project %s has no usable database %s: %s", settings.Project, settings.FirestoreDatabase, cause).onStart(refuse).
			fix("Correct --project or --firestore-database, or create it", gcloud("databases", "create", "--type=firestore-native")+` --location="${REGION:?the region of the database}"`)
	case code == codes.PermissionDenied && strings.Contains(cause, "disabled"):
		return c.found(Failed, "%s", cause).onStart(refuse).fix("Enable Firestore", shell("gcloud", "services", "enable", "firestore.googleapis.com", "--project="+settings.Project))
	case code == codes.PermissionDenied:
		return c.found(Failed, "these credentials may not read it: %s", cause).onStart(refuse).
			fix("Let them", shell("gcloud", "projects", "add-iam-policy-binding", settings.Project, "--role=roles/datastore.user")+ownAccount)
	case code == codes.Unauthenticated: // A new Pod's Workload Identity can take some seconds.
		return needsCredentials(c.found(Failed, "Firestore does not accept the credentials: %s", cause)).onStart(wait)
	default:
		return c.found(Failed, "Firestore is not reachable: %s", cause).onStart(wait).
			fix("Mend the network or FIRESTORE_EMULATOR_HOST, until this works", gcloud("databases", "describe"))
	}
}
