package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
)

// Apply a spec, and wait for its outcome. The subnet is one of `interlock dev --sandbox`.
func Example() {
	ctx := context.Background()
	connection := temporalclient.Options{
		HostPort: os.Getenv("TEMPORAL_ADDRESS"),
		Logger:   temporallog.NewStructuredLogger(slog.Default()),
	}
	interlock, err := client.Dial(ctx, connection, client.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer interlock.Temporal().Close()

	op, err := interlock.Apply(ctx, &config.Ready{Name: "public", Region: "us-east-1", SubnetIDs: []string{"subnet-0a1b"}})
	if err != nil {
		log.Panic(err)
	}
	status, err := op.Wait(ctx)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(status.ID, status.Phase)
	// Output: ready/us-east-1/public Succeeded
}

// Connect to an installation whose workers encrypt.
func ExampleDial_encryption() {
	ctx := context.Background()
	interlock, err := client.Dial(ctx, temporalclient.Options{}, client.Options{
		Address:           "temporal.internal:7233",
		EncryptionKeyFile: "/etc/interlock/keys",
	})
	if err != nil {
		log.Panic(err)
	}
	defer interlock.Temporal().Close()

	err = interlock.CheckWorker(ctx)
	if errors.Is(err, client.ErrEncryption) {
		fmt.Println("the workers have other keys:", err)
	}
}

func ExampleClient_Apply() {
	ctx := context.Background()
	spec, err := config.Parse([]byte("{kind: Ready, name: render, subnetIds: [subnet-0a1b]}"), "", "us-east-1")
	if err != nil {
		log.Panic(err)
	}
	op, err := interlock.Apply(ctx, spec)
	if err != nil {
		log.Panic(err)
	}
	status, err := op.Wait(ctx)
	fmt.Println(status.ID, status.Phase, err)
	// Output: ready/us-east-1/render Succeeded <nil>
}

// This subnet has no route to the internet, so the operation halts.
func ExampleClient_Override() {
	ctx := context.Background()
	op, err := interlock.Apply(ctx, &config.Ready{
		Name:      "private",
		Region:    "us-east-1",
		SubnetIDs: []string{"subnet-0c2d"},
		Ready:     config.Gates{Timeout: config.Duration(200 * time.Millisecond)},
	})
	if err != nil {
		log.Panic(err)
	}
	status, err := op.Wait(ctx)
	if !errors.Is(err, client.ErrHalted) {
		log.Panic("it did not halt: ", err)
	}
	fmt.Println(status.Phase, status.Reason, status.Halt.Proofs)

	waiver := client.Waiver{HaltID: status.Halt.ID, Proof: "Egress", Reason: "the subnet uses a proxy"}
	if _, err := interlock.Override(ctx, op.ID(), waiver); err != nil {
		log.Panic(err)
	}
	status, err = op.Wait(ctx)
	fmt.Println(status.Phase, err)
	// Output:
	// Halted NoRoute [Egress]
	// Succeeded <nil>
}

func ExampleClient_Status() {
	_, err := interlock.Status(context.Background(), "fleet/us-east-1/mistyped")
	fmt.Println(errors.Is(err, client.ErrNotFound))
	// Output: true
}

func ExampleClient_List() {
	operations, err := interlock.List(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, operation := range operations {
		if operation.Phase == client.Halted {
			fmt.Println(operation.ID, operation.Reason, operation.Message)
		}
	}
}
