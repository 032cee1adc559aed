// Package tests runs the whole product: the real command line, workflows and SDK,
// on a real Temporal server, against the sandbox or moto.
package tests

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/interlock-ops/interlock/internal/demo"
	"github.com/interlock-ops/interlock/internal/devserver"
	"github.com/interlock-ops/interlock/internal/local"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// runLength is so short that nearly every test goes through continue-as-new, at a different point each time.
const runLength = 120

// The Temporal that the tests share. Each has a region, a task queue and a cloud of its own.
var (
	temporal        client.Client
	temporalAddress string
)

// TestMain also puts this binary on the PATH as interlock and as temporal-server, for the tests that need a process.
func TestMain(m *testing.M) {
	testscript.Main(withTemporal{m}, map[string]func(){
		"interlock":       func() { os.Exit(starter.Main(starter.Options{Args: os.Args[1:], Serve: local.Serve, Demo: demo.Play})) },
		"temporal-server": serveTemporal,
	})
}

type withTemporal struct{ *testing.M }

func (m withTemporal) Run() int {
	// The tests mostly wait, so more can run at once than there are cores.
	check(flag.Set("test.parallel", "6"))
	widenStacks()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "AWS" || prefix == "TEMPORAL" || prefix == "INTERLOCK" {
			check(os.Unsetenv(name))
		}
	}
	dir, err := os.MkdirTemp("", "interlock-tests-")
	check(err)
	defer os.RemoveAll(dir)
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
		"AWS_CONFIG_FILE": filepath.Join(dir, "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
	} {
		check(os.Setenv(name, value))
	}

	server, err := devserver.Start(context.Background(), devserver.Options{
		LogFile:   filepath.Join(dir, "temporal.log"),
		Namespace: client.DefaultNamespace, Attributes: model.Attributes(), RunLength: runLength,
	})
	check(err)
	temporalAddress = server.Address
	temporal, err = client.Dial(client.Options{
		HostPort: server.Address, Identity: "tests", Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}},
	})
	check(err)
	defer temporal.Close()
	if code := m.M.Run(); code != 0 {
		return code
	}
	return checkPermissionsUsed()
}

// checkPermissionsUsed fails the whole suite, if that has run, for a shipped permission that no worker needed.
func checkPermissionsUsed() (code int) {
	partial := testbed.Skipped.Load() || slices.ContainsFunc([]string{"test.run", "test.skip", "test.list"}, func(name string) bool { return flag.Lookup(name).Value.String() != "" })
	unused := testbed.Permissions.Unused()
	if len(unused) > 0 && (!partial || testing.Verbose()) {
		log.Printf("These permissions are shipped, and no test that ran needed them: %q", unused)
	}
	if len(unused) > 0 && !partial {
		return 1
	}
	return 0
}

// widenStacks has new goroutines start with a stack that fits a request to Temporal, which otherwise
// spends a tenth of its time outgrowing smaller ones. The runtime has no setting for that: it takes
// the average of the stacks that it last collected, which one very deep goroutine is enough to raise.
func widenStacks() {
	const frame, depth = 64 << 10, 1000
	var descend func(int) byte
	descend = func(left int) byte {
		if left == 0 {
			select {}
		}
		var ballast [frame]byte
		ballast[left] = descend(left - 1)
		return ballast[frame-left]
	}
	go descend(depth)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
