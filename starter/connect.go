package starter

import (
	"context"
	"errors"
	"log/slog"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/worker"
)

// connection is the way to Temporal, once a command has asked for it.
type connection struct {
	client *client.Client
	// temporal serves the reports, which are no operations.
	temporal remote.Temporal
	close    func()
}

// connectQuietly logs nothing, since a command tells of its own errors.
func (a *app) connectQuietly(ctx context.Context) error {
	if a.temporal.Client != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, remote.CallTimeout)
	defer cancel()
	temporal, settings, err := worker.Dial(ctx, a.settings.Temporal, slog.New(slog.DiscardHandler))
	if errors.As(err, new(config.Faults)) {
		return err
	}
	if err != nil {
		return exitf(exitUnreachable, "%w\nStart one with `interlock dev`, or name yours with --address.", err)
	}
	a.close = temporal.Close
	return a.attach(Local{Client: temporal, Temporal: settings})
}

func (a *app) attach(to Local) error {
	settings := to.Temporal
	attached, err := client.New(to.Client, client.Options{
		Namespace:         settings.Namespace,
		TaskQueue:         settings.TaskQueue,
		Address:           settings.Address,
		EncryptionKeyFile: settings.EncryptionKeyFile,
		OnOutage:          a.showOutage,
	})
	if err != nil {
		return err
	}
	a.client = attached
	a.settings.Temporal = settings
	a.temporal = remote.Temporal{
		Client: to.Client, Namespace: settings.Namespace, TaskQueue: settings.TaskQueue, Address: settings.Address,
	}
	return nil
}

func (a *app) disconnect() {
	if a.close != nil {
		a.close()
	}
}

// connectToWorker fails unless a worker is there, so that nothing is started
// only to run at some surprising later time.
func (a *app) connectToWorker(ctx context.Context) error {
	if err := a.connectQuietly(ctx); err != nil {
		return err
	}
	return a.client.CheckWorker(ctx)
}
