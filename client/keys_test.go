package client

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/remote"
)

func TestNothingIsSentThatTheWorkerCannotRead(t *testing.T) {
	for name, test := range map[string]struct {
		ours, theirs []string
		want         string
	}{
		"no keys":               {},
		"the same key":          {ours: []string{"a"}, theirs: []string{"a"}},
		"a key just added":      {ours: []string{"a", "b"}, theirs: []string{"a"}},
		"a key just moved up":   {ours: []string{"b", "a"}, theirs: []string{"a", "b"}},
		"another key":           {[]string{"b"}, []string{"a"}, "does not have the first key"},
		"a key moved up early":  {[]string{"b", "a"}, []string{"a"}, "does not have the first key"},
		"an old key file":       {[]string{"a"}, []string{"b", "a"}, "encrypts with the key b"},
		"no key here":           {nil, []string{"a"}, "the worker encrypts"},
		"no key for the worker": {[]string{"a"}, nil, "not on the worker"},
	} {
		t.Run(name, func(t *testing.T) {
			err := keysDiffer(test.ours, remote.Identity(test.theirs, false))
			if test.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.want)
			assert.ErrorIs(t, err, ErrEncryption)
		})
	}
	require.ErrorContains(t, keysDiffer([]string{"a"}, "1@host@v1@encrypts"), "upgrade it first")
}
