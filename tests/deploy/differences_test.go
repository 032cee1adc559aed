package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestPlanAndHistoryShowWhatChangesButNoSecret(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	two := r.Deploy("", "").With("definition", `{family: web, cpu: 256, memory: 1024, containerDefinitions: [
  {name: app, image: 'app:1', stopTimeout: 1, environment: [{name: PASSWORD, value: hunter22}]}, {name: proxy, image: 'proxy:1'}]}`)
	plan := r.Expect(0, r.Try(two.String(), "plan", "-f", "-")).Stdout
	assert.Zero(t, r.Writes())
	r.Apply(0, two)
	for _, text := range []string{plan, r.History()} {
		assert.Contains(t, text, "from web:1 to ")
		assert.Contains(t, text, `~ memory: "512" → "1024"`)
		assert.Contains(t, text, `+ containerDefinitions[proxy].image: "proxy:1"`)
		assert.Contains(t, text, "+ containerDefinitions[app].environment[PASSWORD].value: [hidden]")
		assert.NotContains(t, text, "hunter22")
	}

	planOf := func(exit int, images string) core.Plan {
		spec := r.Deploy("", "").With("images", images)
		return rig.Decode[core.Plan](t, r.Expect(exit, r.Try(spec.String(), "plan", "-f", "-", "-o", "json")).Stdout)
	}
	assert.Contains(t, planOf(rig.ExitHalted, "{app: 'app:2', prxy: 'proxy:2'}").Halts.Message, `no container "prxy", only app, proxy`)
	const both = "{app: 'app:2', proxy: 'proxy:2'}"
	changes := planOf(0, both).Changes
	require.Len(t, changes, 1)
	assert.Equal(t, []core.Difference{
		{Path: "containerDefinitions[app].image", From: `"app:1"`, To: `"app:2"`},
		{Path: "containerDefinitions[proxy].image", From: `"proxy:1"`, To: `"proxy:2"`},
	}, changes[0].Differences)

	r.Apply(0, r.Deploy("", "").With("images", both))
	r.RequireOnly("web:4", 2)
	assert.Regexp(t, `hunter22.*"app:2".*"proxy:2"`, r.Cloud.TaskDefinitionJSON("web:4"))
	assert.Empty(t, planOf(0, both).Changes)
}
