// Package doctor checks the path from the log sink to Slack, and says how to mend
// what is wrong. A starting service makes the same checks, in the same words.
package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"go.temporal.io/sdk/client"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Patience is how long a check usually waits for an answer.
const Patience = 5 * time.Second

// Doctor checks one installation. It changes nothing, unless Post or Page is set.
type Doctor struct {
	Settings *config.Settings
	// Temporal and PubSub are called as part of their checks, since they can fail.
	Temporal func(*config.Settings) (client.Options, error)
	PubSub   func(context.Context, *config.Settings) (*pubsub.Client, error)
	// Post sends a test message to each channel, reads it back and edits it.
	Post bool
	// Page names the receivers that get a test page, which stays open for PageFor.
	Page     []string
	PageFor  time.Duration
	Patience time.Duration
	// WorkerWait allows for a worker that has only just started.
	WorkerWait time.Duration
	Now        time.Time
}

// Run makes every check at once.
func (d Doctor) Run(ctx context.Context) Report {
	var temporal, subscriptions, stored, slack, buttons, receivers, signals []Finding
	var feeds []projection.Feed
	var group sync.WaitGroup
	group.Go(func() { temporal = d.temporal(ctx) })
	group.Go(func() { subscriptions = d.subscriptions(ctx) })
	group.Go(func() { stored, feeds = d.store(ctx) })
	group.Go(func() { slack = d.slack(ctx) })
	group.Go(func() { buttons = d.buttons(ctx) })
	group.Go(func() { receivers = d.receivers(ctx) })
	group.Go(func() { signals = d.prometheus(ctx) })
	group.Wait()

	if len(d.Settings.Subscriptions) == 0 {
		subscriptions = []Finding{d.withoutSubscription(feeds)}
	}
	clusters := []Finding{check{name: "clusters"}.found(Skipped, "they are read from the store")}
	if !slices.ContainsFunc(stored, func(f Finding) bool { return f.Status == Failed && f.Check != pagesCheck && f.Check != recordsCheck }) {
		clusters = d.clusters(feeds)
	}
	settings := check{"settings", d.Settings.Config}.found(OK, "valid")
	return Report{slices.Concat([]Finding{settings}, temporal, subscriptions, stored, clusters, slack, buttons, receivers, signals)}
}

// WrongSettings is the report when the settings, from the given file or none, do not load.
func WrongSettings(file string, err error) Report {
	wrong := check{name: "settings"}.found(Failed, "%s", strings.ReplaceAll(err.Error(), "\n", "; ")).
		fix("Correct the flag, or its NODEFALL_* variable", "nodefall doctor --help")
	if file != "" {
		wrong = wrong.fix("Correct the file, or the flag or NODEFALL_* variable that overrides it", edit(file))
	}
	return Report{[]Finding{wrong, check{name: "the rest"}.found(Skipped, "every other check needs the settings")}}
}

func (d Doctor) withoutSubscription(feeds []projection.Feed) Finding {
	c := check{name: "subscription"}
	from := func(source fact.Source) bool {
		return slices.ContainsFunc(feeds, func(f projection.Feed) bool { return f.Source == source && d.Settings.Router().Ours(f.Cluster) })
	}
	if d.Settings.Watch || from(fact.FromWatch) && !from(fact.FromLog) {
		return c.found(Skipped, "clusters are fed by the watcher")
	}
	return c.found(Failed, "none is set, so no log entry can arrive").
		fix("Name the subscriptions of the log sinks, or add --watch if a watcher follows the cluster", "export NODEFALL_SUBSCRIPTION=nodefall-cluster,nodefall-vms")
}

// each checks the items at once, and keeps their order.
func each[T any](items []T, examine func(T) []Finding) []Finding {
	findings := make([][]Finding, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { findings[i] = examine(item) })
	}
	group.Wait()
	return slices.Concat(findings...)
}
