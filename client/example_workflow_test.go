package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
)

// CheckNetwork is your own workflow. It pages somebody at each halt, and goes on waiting.
func CheckNetwork(ctx workflow.Context, subnetID string) (client.Phase, error) {
	op, err := client.StartFromWorkflow(ctx, &config.Ready{
		Name:      "release",
		Region:    "us-east-1",
		SubnetIDs: []string{subnetID},
		Ready:     config.Gates{Timeout: config.Duration(200 * time.Millisecond)},
	})
	if err != nil {
		return "", err
	}
	ctx = workflow.WithStartToCloseTimeout(ctx, 5*time.Minute)
	for {
		status, err := op.Wait(ctx)
		if !errors.Is(err, client.ErrHalted) {
			return status.Phase, err
		}
		if err := workflow.ExecuteActivity(ctx, Page, status).Get(ctx, nil); err != nil {
			return status.Phase, err
		}
	}
}

// Page would send status.Message and status.Next to whoever is on call. Here it answers for them.
func Page(ctx context.Context, status client.Status) error {
	fmt.Println(status.ID, status.Phase, status.Reason)
	_, err := interlock.Override(ctx, status.ID, client.Waiver{Proof: "Egress", Reason: "the subnet uses a proxy"})
	return err
}

func ExampleStartFromWorkflow() {
	temporal := interlock.Temporal()
	own := worker.New(temporal, "releases", worker.Options{})
	own.RegisterWorkflow(CheckNetwork)
	own.RegisterActivity(Page)
	interlock.RegisterActivities(own)
	if err := own.Start(); err != nil {
		log.Panic(err)
	}
	defer own.Stop()

	ctx := context.Background()
	options := temporalclient.StartWorkflowOptions{TaskQueue: "releases"}
	run, err := temporal.ExecuteWorkflow(ctx, options, CheckNetwork, "subnet-0c2d")
	if err != nil {
		log.Panic(err)
	}
	var phase client.Phase
	err = run.Get(ctx, &phase)
	fmt.Println(phase, err)
	// Output:
	// ready/us-east-1/release Halted NoRoute
	// Succeeded <nil>
}
