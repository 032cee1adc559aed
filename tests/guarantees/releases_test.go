package guarantees

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAReleaseGoesForwardInOrderAndBackInReverse(t *testing.T) {
	service := func(by, name, revision, state string) sandbox.Change {
		deployment := sandbox.Deployment{TaskDefinition: "task-definition/" + name + ":" + revision, RolloutState: state}
		return sandbox.Change{By: by, Service: &sandbox.Service{Name: name, Deployments: []sandbox.Deployment{deployment}}}
	}
	deploy := func(name, revision string) sandbox.Change {
		return service("UpdateService", name, revision, "IN_PROGRESS")
	}
	complete := func(name, revision string) sandbox.Change { return service("", name, revision, "COMPLETED") }
	write := func(kind, value string) sandbox.Change {
		return sandbox.Change{Parameter: &sandbox.Parameter{Name: ledgerPath + "prod/schema/000001-" + kind, Value: value}}
	}
	claim, dryRun := write("claim", `{"version":"42"}`), write("claim", `{"version":"42","dryRun":true}`)
	succeed, fail := write("outcome", `{"result":"succeeded"}`), write("outcome", `{"result":"failed"}`)
	forward := []sandbox.Change{claim, succeed, deploy("api", "2"), complete("api", "2"), deploy("web", "2")}

	for want, changes := range map[string][]sandbox.Change{
		"":                                    append(forward[:5:5], deploy("web", "1"), deploy("api", "1")),
		"api:2 was deployed before the migr":  {claim, deploy("api", "2")},
		"was deployed before the migration":   {claim, fail, deploy("api", "2")},
		"the migration 42 had succeeded":      {dryRun, succeed, deploy("api", "2")},
		"web:2 was deployed before api:2 was": {claim, succeed, deploy("api", "2"), deploy("web", "2")},
		"api:2 was taken back before web:2":   append(forward[:5:5], deploy("api", "1")),
	} {
		record := sandbox.Record{Changes: append([]sandbox.Change{complete("api", "1"), complete("web", "1")}, changes...)}
		details := inOrder(record, []Release{{Migration: "42", Steps: [][]string{{"api:2"}, {"web:2"}}}})
		if want == "" {
			assert.Empty(t, details)
		} else if assert.Len(t, details, 1, want) {
			assert.Contains(t, details[0], want)
		}
	}
}
