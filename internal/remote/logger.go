package remote

import (
	"context"
	"log/slog"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// Logger adapts a logger for Temporal's SDK.
func Logger(logger *slog.Logger) log.Logger {
	return log.NewStructuredLogger(slog.New(quiet{logger.Handler()}))
}

// quiet drops a warning that is not worth reporting here: a failed heartbeat is how every
// wait learns that a control has cut it short.
type quiet struct{ slog.Handler }

func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	if record.Message == "RecordActivityHeartbeat with error" {
		return nil
	}
	return q.Handler.Handle(ctx, record)
}

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler { return quiet{q.Handler.WithAttrs(attrs)} }
func (q quiet) WithGroup(name string) slog.Handler       { return quiet{q.Handler.WithGroup(name)} }

// PayloadLimits keep the SDK from warning of each listing that a shard publishes in a storm.
func PayloadLimits() client.PayloadLimitOptions {
	return client.PayloadLimitOptions{MemoSizeWarning: 512 << 10}
}
