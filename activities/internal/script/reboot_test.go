package script_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/activities/internal/script"
)

func TestARebootSucceedsOnlyInALaterBoot(t *testing.T) {
	for name, test := range map[string]struct {
		windows    bool
		rebootCode int
	}{"sh": {false, 194}, "pwsh": {true, 3010 % 256}} {
		t.Run(name, func(t *testing.T) {
			on := newTarget(t, test.windows)
			reboot := func(run, boot string) (string, int) {
				on.write("boot_id", boot)
				text := script.Reboot(script.Once{Folder: "rolls/general", Run: run}, test.windows)
				if test.windows {
					return on.run("function Get-ItemPropertyValue { '" + boot + "' }\n" + text)
				}
				return on.run(strings.Replace(text, "/proc/sys/kernel/random/", "", 1))
			}
			for range 2 {
				_, exit := reboot("first", "1")
				assert.Equal(t, test.rebootCode, exit)
			}
			for range 2 {
				said, exit := reboot("first", "2")
				assert.Zero(t, exit, "a repeat reboots nothing")
				assert.Equal(t, "rebooted from 1 to 2", strings.TrimSpace(said))
			}
			_, exit := reboot("second", "2")
			assert.Equal(t, test.rebootCode, exit)
		})
	}
}
