package config

import (
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Commands travel in one SSM request, and SSM runs none for longer than this.
const (
	maxCommandsSize   = 16 << 10
	maxCommandTimeout = Duration(48 * time.Hour)
)

func checkCommands(list decode.Value) {
	size := 0
	for _, item := range list.Items() {
		command := item.Text()
		size += len(command)
		switch {
		case strings.TrimSpace(command) == "":
			item.Faultf("is blank")
		case strings.ContainsRune(command, 0):
			item.Faultf("holds a NUL character, which no shell can run")
		}
	}
	if size > maxCommandsSize {
		list.Faultf("is %d bytes in all, and the limit is 16 KiB; put a longer script on the instance", size)
	}
}

func checkCommandTimeout(field decode.Value, timeout Duration) {
	if timeout != 0 && (timeout < Duration(time.Second) || timeout > maxCommandTimeout) {
		field.Faultf("must be between 1s and %s", maxCommandTimeout)
	}
}
