package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAComparisonShowsChangesAndHidesSecrets(t *testing.T) {
	comparison := Comparison{Names: []string{"name"}, Secret: []string{"env"}, Ignored: []string{"arn"}, Defaults: map[string][]string{"cpu": {"0"}}}
	for _, test := range []struct{ from, to, want string }{
		{`{"arn": 1, "cpu": 0, "none": null, "empty": [], "bare": {}}`, `{"arn": 2}`, "no field that is compared differs"},
		{`{"a": [{"name": "x", "v": 1}, {"name": "y"}]}`, `{"a": [{"name": "y"}, {"name": "x", "v": 1}]}`, "no field that is compared differs"},
		{`{"a": [{"name": "x"}]}`, `{"a": [{"name": "y", "cpu": 2}]}`, "- a[x]: {}, + a[y].cpu: 2"},
		{`{"a": [{"name": "x", "v": 1}, {"name": "x"}]}`, `{"a": [{"name": "x", "v": 2}, {"name": "x"}]}`, "~ a[0].v: 1 → 2"},
		{`{"n": 9007199254740992, "l": ["a"]}`, `{"n": 9007199254740993, "l": ["a", "<b>"]}`, `~ l: ["a"] → ["a","<b>"], ~ n: 9007199254740992 → 9007199254740993`},
		{`{"a": {"env": [{"name": "K", "v": "one"}]}}`, `{"a": {"env": [{"name": "K", "v": "two"}]}}`, "~ a.env[K].v: [hidden] → [hidden]"},
		{`{"env": ["one"]}`, `{"env": {"cpu": 0}}`, "- env: [hidden], + env.cpu: [hidden]"},
		{`{}`, `{"a\n\u001b[2J": ""}`, `+ a [2J: ""`},
	} {
		assert.Equal(t, test.want, SomeDifferences(comparison.Compare(json.RawMessage(test.from), json.RawMessage(test.to))))
	}
	assert.Contains(t, SomeDifferences(nil, errors.New("denied")), "denied")
}

func TestAComparisonStaysSmall(t *testing.T) {
	fields := map[string]string{}
	for i := range 1000 {
		fields[fmt.Sprint(i)] = strings.Repeat("x", 1000)
	}
	large, err := json.Marshal(fields)
	require.NoError(t, err)
	differences, err := Comparison{}.Compare(json.RawMessage(`{}`), large)
	require.NoError(t, err)
	assert.Less(t, len(fmt.Sprint(differences)), 64<<10)
	assert.Contains(t, differences[len(differences)-1].String(), "800 more")
}
