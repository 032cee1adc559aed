package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestAShortIDIsNeverAGuess(t *testing.T) {
	listed := []core.Summary{
		{ID: "fleet/us-east-1/render", Kind: config.KindFleet, Phase: core.Steady},
		{ID: "fleet/us-west-2/render", Kind: config.KindFleet, Phase: core.Halted},
		{ID: "fleet/us-east-1/prerender", Kind: config.KindFleet, Phase: core.Steady},
		{ID: "migration/us-east-1/db/schema/41", Kind: config.KindMigration, Phase: core.Succeeded},
		{ID: "migration/us-east-1/db/schema/42", Kind: config.KindMigration, Phase: core.Running},
	}
	for _, test := range []struct {
		command, typed string
		want           []string
	}{
		{"destroy", "render", []string{"fleet/us-east-1/render", "fleet/us-west-2/render"}},
		{"destroy", "us-east-1/render", []string{"fleet/us-east-1/render"}},
		{"destroy", "ender", nil},
		{"retry", "render", []string{"fleet/us-west-2/render"}},
		{"status", "schema", []string{"migration/us-east-1/db/schema/42"}},
		{"status", "schema/41", []string{"migration/us-east-1/db/schema/41"}},
	} {
		assert.Equal(t, test.want, named(listed, test.typed, commandsWithIDs()[test.command]), "%s %s", test.command, test.typed)
	}
}
