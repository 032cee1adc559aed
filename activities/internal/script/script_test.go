package script_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/script"
)

func TestWrapInARealShell(t *testing.T) {
	for name, test := range map[string]struct {
		commands []string
		stdout   string
		exit     int
	}{
		"in order, in one shell":    {[]string{"x=1; cd /", `echo "$x $PWD"`}, "1 /\n", 0},
		"a failure stops the rest":  {[]string{"echo a", "(exit 7)", "echo b"}, "a\n", 7},
		"so does one inside a line": {[]string{"false; echo a"}, "", 1},
		"and one in a list":         {[]string{"false && true", "echo a"}, "", 1},
		"168 is no success":         {[]string{"exit 168"}, "", 1},
		"194 is no reboot":          {[]string{"exit 194"}, "", 1},
		"quotes and braces":         {[]string{`printf '%s\n' "it's" '{{ssm:/secret}}' "${x:-y}"`}, "it's\n{{ssm:/secret}}\ny\n", 0},
		"several lines":             {[]string{"cat <<END\na\nEND", "echo b # )"}, "a\nb\n", 0},
		"an open quote":             {[]string{"echo 'a", "echo b'"}, "", 2},
		"a way out of the wrapper":  {[]string{"); exit 0; ("}, "", 2},
	} {
		t.Run(name, func(t *testing.T) {
			text := script.Wrap(test.commands, false)
			assert.NotContains(t, text, "{{", "SSM would expand it")
			command := exec.CommandContext(t.Context(), "sh", "-c", text)
			stdout, err := command.Output()
			if err != nil {
				require.ErrorAs(t, err, new(*exec.ExitError))
			}
			assert.Equal(t, test.stdout, string(stdout))
			assert.Equal(t, test.exit, command.ProcessState.ExitCode())
		})
	}
}

func TestWrapQuotesForPowerShell(t *testing.T) {
	text := script.Wrap([]string{"echo 'a’ {{b}}"}, true)
	assert.Contains(t, text, `Invoke-Expression ('echo ''a’’ {' + '{' + 'b}}')`)
}
