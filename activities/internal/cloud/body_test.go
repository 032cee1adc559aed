package cloud

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// lastRequest keeps the request that it last sent.
type lastRequest struct {
	request *http.Request
}

func (c *lastRequest) Do(request *http.Request) (*http.Response, error) {
	c.request = request
	return http.DefaultClient.Do(request)
}

func TestATransportThatFinishesARequestLateMeetsNoError(t *testing.T) {
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(simulated.Close)
	simulated.Enqueue("a warning")
	config, client := simulated.Config(), &lastRequest{}
	config.HTTPClient = client

	messages, err := NewAccount(config, Options{RateShare: 1}).Region(sandbox.Region).Receive(t.Context(), simulated.QueueURL())
	require.NoError(t, err)
	assert.Len(t, messages, 1)

	// This is how net/http checks that a body is no longer than it was said to be. An error closes the connection.
	_, err = io.Copy(io.Discard, client.request.Body)
	assert.NoError(t, err)
}
