package clients_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestAPauseHoldsAStepOnlyUntilItsFirstWrite(t *testing.T) {
	pauses, incident := &activitytest.Pauses{}, core.Pauses{{By: "ops", Reason: "an incident"}}
	set := &clients.Set{Temporal: pauses.Temporal()}
	var leaseErr error
	leased := fence.With(t.Context(), func(context.Context) error { return leaseErr })
	ctx, err := set.BeginDisruption(leased)
	require.NoError(t, err)

	pauses.All = incident
	require.ErrorContains(t, fence.Check(ctx), "an incident")
	pauses.All = nil
	require.NoError(t, fence.Check(ctx))
	pauses.All = incident
	require.NoError(t, fence.Check(ctx), "the step has begun")

	leaseErr = errors.New("the attempt is over")
	assert.ErrorIs(t, fence.Check(ctx), leaseErr)
}
