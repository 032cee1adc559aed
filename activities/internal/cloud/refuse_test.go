package cloud

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// It makes every call that the SDK has for these services, so that one which Interlock uses later is covered too.
func TestADryRunSendsNoWriteOfAnyService(t *testing.T) {
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	defer simulated.Close()
	r := NewAccount(simulated.Config(), Options{RateShare: 100, DryRun: true}).Region(sandbox.Region)

	var held []string
	for _, client := range []any{r.ecs, r.elb, r.classic, r.sqs, r.groups, r.ssm} {
		for method, call := range reflect.ValueOf(client).Methods() {
			if method.Name == "Options" || AllowedInDryRun(method.Name) {
				continue
			}
			input := reflect.New(call.Type().In(1).Elem())
			results := call.Call([]reflect.Value{reflect.ValueOf(context.Background()), input})
			err, _ := results[1].Interface().(error)
			require.ErrorContains(t, err, "dry run", method.Name)
			held = append(held, method.Name)
		}
	}
	_, err = r.ec2.TerminateInstances(t.Context(), nil)
	require.ErrorContains(t, err, "dry run")
	assert.Empty(t, simulated.Record().Calls)
	for _, verb := range []string{"Cancel", "Complete", "Create", "Deregister", "Purge", "Put", "Record", "Run", "Send", "Stop", "Terminate", "Update"} {
		assert.Contains(t, " "+strings.Join(held, " "), " "+verb)
	}
}
