package client

import (
	"cmp"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/encryption"
	"github.com/interlock-ops/interlock/internal/remote"
)

func loadKeys(path string) (encryption.Keys, error) {
	keys, err := encryption.Load(path)
	if err != nil {
		return keys, remote.Classify(ErrEncryption, err)
	}
	return keys, nil
}

// agreeOnEncryption keeps a secret from being stored in plain text by mistake. It also keeps a request from
// workers that cannot read it, since a workflow can never get past such an event in its history.
//
// One worker that agrees is enough. Another may have just stopped, and must not keep anybody from an abort.
func agreeOnEncryption(ours, workers []string) error {
	var objection error
	for _, worker := range workers {
		objection = keysDiffer(ours, worker)
		if objection == nil {
			return nil
		}
	}
	return objection
}

// keysDiffer returns why a holder of some keys and a worker cannot read each other's data.
func keysDiffer(ours []string, worker string) error {
	theirs, encrypts := remote.KeyIDs(worker), remote.Encrypts(worker)
	switch {
	case len(ours) == 0 && !encrypts:
		return nil
	case len(ours) == 0:
		return remote.Errorf(ErrEncryption, "the worker encrypts, so set temporal.encryptionKeyFile here too")
	case !encrypts:
		return remote.Errorf(ErrEncryption, "temporal.encryptionKeyFile is set here, and not on the worker")
	case !slices.Contains(theirs, ours[0]):
		const message = "the worker does not have the first key of temporal.encryptionKeyFile, %s, " +
			"so nothing was sent; it lists %s"
		shown := cmp.Or(core.OneLine(core.Some(theirs)), "none, so upgrade it first")
		return remote.Errorf(ErrEncryption, message, ours[0], shown)
	case !slices.Contains(ours, theirs[0]):
		const message = "the worker encrypts with the key %s, which temporal.encryptionKeyFile lacks here, " +
			"so nothing was sent"
		return remote.Errorf(ErrEncryption, message, core.OneLine(theirs[0]))
	}
	return nil
}
