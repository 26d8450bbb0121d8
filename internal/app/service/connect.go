package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"cloud.google.com/go/pubsub/v2"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/temporalserver"
	"github.com/nodefall/nodefall/internal/text/syntax"
	"github.com/nodefall/nodefall/starter"
)

// TemporalOptions finds the Temporal that another process runs in the settings' folder.
// Without one it reads TEMPORAL_* and temporal.toml, as Temporal's own tools do.
func TemporalOptions(settings *config.Settings) (client.Options, error) {
	if settings.TemporalDir != "" {
		address, err := temporalserver.AddressIn(settings.TemporalDir)
		return client.Options{HostPort: address}, err
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err == nil {
		return options, nil
	}
	if _, mistake, inFile := strings.Cut(err.Error(), "failed parsing config: "); inFile {
		err = syntax.TOML(mistake) // The parser's own words may quote the API key.
	}
	return options, fmt.Errorf("read the Temporal settings: %w", err)
}

// superviseTemporal starts the process's own Temporal, and aims the process at it.
func (p *process) superviseTemporal(ctx context.Context, fail func(error)) (stop func(), err error) {
	if os.Getenv("TEMPORAL_ADDRESS") != "" {
		p.Log.Warn("TEMPORAL_ADDRESS is ignored, because temporal-dir is set")
	}
	supervisor := &temporalserver.Supervisor{
		Dir: p.Settings.TemporalDir, SearchAttributes: starter.SearchAttributes, Log: p.Log,
		Restarted: p.metrics.TemporalRestarts.Inc, GaveUp: fail,
	}
	address, err := supervisor.Start(ctx)
	p.Temporal = client.Options{HostPort: address}
	return supervisor.Stop, err
}

// ConnectTemporal returns a client that connects at its first call.
func ConnectTemporal(options client.Options, logger *slog.Logger) (client.Client, error) {
	options.Logger = log.NewStructuredLogger(slog.New(warningsOnly{logger.Handler()}))
	return client.NewLazyClient(options)
}

// warningsOnly drops the SDK's chatter, unless debug logging is on.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return h.Handler.Enabled(ctx, level) && (level >= slog.LevelWarn || h.Handler.Enabled(ctx, slog.LevelDebug))
}

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}

// ConnectPubSub returns a client for the configured subscriptions. It honours PUBSUB_EMULATOR_HOST.
func ConnectPubSub(ctx context.Context, settings *config.Settings) (*pubsub.Client, error) {
	project := settings.Project
	for _, subscription := range settings.Subscriptions {
		if path, full := strings.CutPrefix(subscription, "projects/"); !full && settings.Project == "" {
			return nil, errors.New("--subscription needs --project, or the form projects/PROJECT/subscriptions/NAME")
		} else if project == "" {
			project, _, _ = strings.Cut(path, "/")
		}
	}
	client, err := pubsub.NewClient(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("connect to Pub/Sub: %w", err)
	}
	return client, nil
}

func (p *process) namespace() string { return cmp.Or(p.Temporal.Namespace, client.DefaultNamespace) }
