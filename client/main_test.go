package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"testing"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/app/local"
	"github.com/interlock-ops/interlock/starter"
)

// interlock is the client that the examples use.
var interlock *client.Client

// TestMain runs the examples against what `interlock dev --sandbox` starts.
func TestMain(m *testing.M) {
	ctx := context.Background()
	served, err := local.Serve(ctx, starter.LocalOptions{Settings: config.DefaultSettings(), Sandbox: true})
	check(err)
	defer served.Stop()
	check(os.Setenv("TEMPORAL_ADDRESS", served.Temporal.Address))

	interlock, err = client.New(served.Client, client.Options{})
	check(err)
	err = interlock.CheckWorker(ctx)
	for errors.Is(err, client.ErrNoWorker) {
		err = interlock.CheckWorker(ctx)
	}
	check(err)
	m.Run()
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
