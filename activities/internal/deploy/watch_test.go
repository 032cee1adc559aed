package deploy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAnAbortIsRecordedOnItsService(t *testing.T) {
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	defer simulated.Close()
	o := &clients.Set{Settings: config.DefaultSettings(), Home: sandbox.Region, Account: cloud.NewAccount(simulated.Config(), cloud.Options{RateShare: 100})}
	o.Settings.ECS.Clusters = []string{"prod"}
	define := func() string { return simulated.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "web"}) }
	simulated.AddCluster("prod")
	simulated.AddService(sandbox.Service{Cluster: "prod", Name: "web", TaskDefinition: define(), Tags: sandbox.Tags{observed.TagStuckAllow: "stopTask"}})

	activitytest.OutlivesTemporal(t, o, (&Activities{o}).watchServices, func() string {
		services, err := o.Account.Region(o.Home).Cluster("prod").Services(t.Context())
		require.NoError(t, err)
		return services[0].Primary().ID
	}, func() {
		next := define()
		simulated.EditService("prod", "web", func(s *sandbox.Service) { s.TaskDefinition = next })
	})
}
