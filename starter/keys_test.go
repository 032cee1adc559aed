package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

func TestDoctorFindsWorkersWhoseKeysDiffer(t *testing.T) {
	result := func(keysOfEach ...[]string) core.CheckResult {
		var workers []string
		for _, keys := range keysOfEach {
			workers = append(workers, remote.Identity(keys, false))
		}
		return examineKeys(workers).Result
	}
	assert.Equal(t, core.CheckSkipped, result(nil, nil))
	assert.Equal(t, core.CheckPassed, result([]string{"a", "b"}, []string{"b", "a"}))
	assert.Equal(t, core.CheckFailed, result([]string{"a"}, []string{"b", "a"}))
	assert.Equal(t, core.CheckFailed, result(nil, []string{"a"}))
}
