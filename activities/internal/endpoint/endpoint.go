// Package endpoint makes the calls to users' own HTTP endpoints: it reads demand, and posts to the webhook.
package endpoint

import (
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// timeout is also how long a silent endpoint holds up each look at its fleets.
const timeout = 5 * time.Second

// client follows no redirect, so that only the host that was named is ever asked.
var client = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// silence words a request that got no reply. It leaves out the URL, which may be a secret, and the port numbers, which differ each time.
func silence(err error) string {
	var network *net.OpError
	if errors.As(err, &network) {
		err = network.Err
	} else if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return "no reply: " + model.Clip(model.OneLine(err.Error()), 200)
}
