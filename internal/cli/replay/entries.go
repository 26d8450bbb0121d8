package replay

import (
	"errors"
	"iter"
	"sync"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/logfile"
)

// maxReadings bounds what a core holds before its turn. Only a batch that inflates, or one of tiny entries, has so many.
const maxReadings = 4096

// spareReadings saves the garbage collector a list for each batch.
var spareReadings = sync.Pool{New: func() any { return new([]reading) }}

// entries runs on every core. Only adding to the projection is serial, and it follows the
// files' order, which decides what counts as a duplicate or a conflict.
func (x *Export) entries(entries iter.Seq[logfile.Entry], awaitTurn func()) {
	readings := spareReadings.Get().(*[]reading)
	defer spareReadings.Put(readings)
	keep := func() {
		awaitTurn()
		x.keepAll(*readings)
		clear(*readings)
		*readings = (*readings)[:0]
	}
	for entry := range entries {
		if *readings = append(*readings, x.readEntry(entry)); len(*readings) == maxReadings {
			keep()
		}
	}
	keep()
}

func (x *Export) readEntry(entry logfile.Entry) reading {
	cluster, undecided := x.clusterOf(entry.Origin)
	r := x.readAs(entry, cluster)
	if undecided && len(r.parsed.Facts)+len(r.sightings) > 0 {
		r.renamed = new(x.readAs(entry, x.auditCluster))
	}
	return r
}

func (x *Export) keepAll(readings []reading) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.read.Entries += len(readings)
	for i := range readings {
		r := &readings[i]
		x.naming.saw(r.entry.Origin)
		if r.renamed != nil {
			x.naming.undecided = append(x.naming.undecided, new(*r))
		} else {
			x.keep(r)
		}
	}
}

func (x *Export) keep(r *reading) {
	entry, parsed, sightings := r.entry, r.parsed, r.sightings
	if r.err != nil {
		x.naming.missing = x.naming.missing || errors.Is(r.err, projection.ErrWhichCluster)
		x.skip(entry, fact.Malformed, r.err)
		return
	}
	x.problems.saw(entry, parsed.Ignored != fact.NotAudit)
	x.read.count(parsed)
	x.keepPasts(parsed.Pasts)
	x.sightings.add(sightings)
	for _, f := range parsed.Facts {
		x.logs.note(f.Cluster, r.upstream)
		switch {
		case f.Source == fact.FromCompute:
			x.vms = append(x.vms, f)
		case x.add(f) == projection.Conflict:
			x.skip(entry, fact.Conflict, errors.New("an earlier entry has the same ID and other content"))
		}
	}
}

// add also keeps the facts of clusters outside the allow-list, whose Nodes tell their VMs from unknown ones.
func (x *Export) add(f fact.Fact) projection.Outcome {
	outcome := x.Add(f)
	switch {
	case outcome == projection.Duplicate:
		x.read.Duplicates++
	case f.Source == fact.FromLog && !x.options.Router.Ours(f.Cluster):
		x.skipped[fact.NotOurCluster]++
	case outcome == projection.Added:
		x.read.Facts++
	}
	return outcome
}

func (x *Export) problem(p logfile.Problem) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.skipped[fact.Malformed]++
	x.problems.add(p)
}

func (x *Export) note(n logfile.Note) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if n.Kind == logfile.OtherStream {
		x.read.Entries++
		x.read.Ignored[fact.NotAudit]++
	}
	x.problems.note(n)
}

func (x *Export) skip(entry logfile.Entry, reason fact.Reason, err error) {
	x.skipped[reason]++
	x.problems.add(logfile.Problem{Position: entry.Position, Cloud: entry.Cloud, Err: err})
}
