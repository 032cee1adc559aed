package observed

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAbridgedOutputHidesSecrets(t *testing.T) {
	secrets := []string{"open-sesame-göre", "sesame", "göre-and-more", "short", "one line\nand another\n"}
	for output, want := range map[string]string{
		"as open-sesame-göre it failed":              "as [hidden] it failed",
		"as open-sesame-göre":                        "as [hidden]",
		"as open-ses":                                "as [hidden]",
		"as open-sesame-":                            "as [hidden]",
		"as open-sesame---output truncated--":        "as [hidden]--output truncated--",
		"as open-ses\n---Output truncated---":        "as [hidden] ---Output truncated---",
		"as open-ses\n---Error truncated----":        "as [hidden] ---Error truncated----",
		"as open-sesame-g\uFFFD--output truncated--": "as [hidden]\uFFFD--output truncated--",
		"as one line\r\nand another\r\n":             "as [hidden]",
		"an open-season\n":                           "an open-season",
		"left open":                                  "left open",
		"too short":                                  "too short",
	} {
		abridged := Abridged(Invocation{Stdout: output, Stderr: output}, secrets)
		assert.Equal(t, Invocation{Stdout: want, Stderr: want}, abridged, "%q", output)
	}
}
