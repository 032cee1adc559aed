// Package endpoint makes the calls to users' own HTTP endpoints: it reads demand, and posts to the webhook.
package endpoint

import (
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// timeout is also how long a silent endpoint holds up each read of its fleets.
const timeout = 5 * time.Second

// client follows no redirect, so that only the host that was named is ever asked.
var client = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// silence words a request that got no reply. It leaves out the URL, which may be a secret, and the port numbers, which differ each time.
func silence(err error) string {
	if os.IsTimeout(err) {
		return "no reply within " + timeout.String()
	}
	var network *net.OpError
	if errors.As(err, &network) {
		err = network.Err
	} else if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return "no reply: " + core.Clip(core.OneLine(err.Error()), 200)
}
