package endpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// This judges addresses, and dials none.
func TestACheckMayNotAskALinkLocalAddress(t *testing.T) {
	for address, allowed := range map[string]bool{
		"10.0.0.1:9090":           true,
		"[fd12::1]:9090":          true,
		"169.254.1.1:80":          false,
		"[::ffff:169.254.1.1]:80": false,
		"[fe80::1%eth0]:80":       false,
		"[fd00:ec2::1]:80":        false,
	} {
		assert.Equal(t, allowed, refuseMetadata("tcp", address, nil) == nil, address)
	}
}
