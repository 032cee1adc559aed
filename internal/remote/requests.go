package remote

import (
	"context"
	"os"
	"os/user"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Control sends a user's control to an open operation.
func (t Temporal) Control(ctx context.Context, id, signal string, control core.Control) error {
	_, err := Call(ctx, t, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, t.Signal(ctx, id, signal, control)
	})
	return err
}

// AnsweredBy returns the latest workflow with an id if it has answered a request, and otherwise nil.
// One that is open and has yet to answer will itself ignore a repeat of the request.
func (t Temporal) AnsweredBy(ctx context.Context, request core.Request) (*Run, error) {
	run := &Run{ID: request.ID}
	status, err := t.Status(ctx, run)
	if _, answered := status.Receipt(request.RequestID); !answered {
		return nil, IgnoreNotFound(err)
	}
	return run, nil
}

// User names who sends a control, for the audit trail. Temporal does not check it.
func User() string {
	name := "unknown"
	current, err := user.Current()
	if err == nil {
		name = current.Username
	}
	host, err := os.Hostname()
	if err == nil {
		name += "@" + host
	}
	return name
}

// FleetOf reads an id of the form fleet/REGION/NAME.
func FleetOf(id string) (name observed.FleetName, ok bool) {
	parts := strings.Split(id, "/")
	if len(parts) != 3 || parts[0] != "fleet" || !config.IsRegion(parts[1]) || parts[2] == "" {
		return name, false
	}
	return observed.FleetName{Region: parts[1], Name: parts[2]}, true
}

// PlainSecret refuses a spec that must not be sent without encryption. Only its sender can do that in time.
func PlainSecret(spec config.Spec) error {
	for _, one := range config.WithInner(spec) {
		migration, isMigration := one.(*config.Migration)
		if !isMigration {
			continue
		}
		if err := migration.PlainSecret(); err != nil {
			return Errorf(ErrInvalid, "%s: %w", one.ID(), err)
		}
	}
	return nil
}
