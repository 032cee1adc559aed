package testbed

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

//go:embed audit.yaml
var auditPolicy []byte

// write is an entry of the audit log. Only those of accepted writes have a response.
type write struct {
	Verb, UserAgent string
	Received        time.Time `json:"requestReceivedTimestamp"`
	ObjectRef       struct{ Resource, Subresource string }
	User            struct{ Username string }
	Annotations     struct {
		Decision string `json:"authorization.k8s.io/decision"`
	}
	ResponseObject struct {
		Metadata struct {
			UID     types.UID
			Version uint64 `json:"resourceVersion,string"`
		}
	}
}

// auditLog says who made each change, which a watch does not.
type auditLog struct {
	file    *os.File
	partial []byte
	// writes are by object, in the order in which they ended. Latest is the highest version of each resource.
	writes map[types.UID][]write
	latest map[string]uint64
	// asked has each permission that a worker has needed, and whether it always had it.
	asked map[string]bool
}

// newAuditLog also returns the flags that have an API server write it.
func newAuditLog(tb testing.TB) (log *auditLog, flags []string) {
	tb.Helper()
	dir := tb.TempDir()
	policy := filepath.Join(dir, "policy.yaml")
	require.NoError(tb, os.WriteFile(policy, auditPolicy, 0o600))
	file, err := os.Create(filepath.Join(dir, "audit.log"))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, file.Close()) })
	const neverRotated = "--audit-log-maxsize=1000000"
	return &auditLog{file: file, writes: map[types.UID][]write{}, latest: map[string]uint64{}, asked: map[string]bool{}},
		[]string{"--audit-policy-file=" + policy, "--audit-log-path=" + file.Name(), neverRotated}
}

// readOn takes in what has been written since the last time.
func (a *auditLog) readOn() error {
	more, err := io.ReadAll(a.file)
	if err != nil {
		return err
	}
	text := slices.Concat(a.partial, more)
	whole := bytes.LastIndexByte(text, '\n') + 1
	a.partial = bytes.Clone(text[whole:])
	for line := range bytes.Lines(text[:whole]) {
		var w write
		if err := json.Unmarshal(line, &w); err != nil {
			return err
		}
		if w.User.Username == workerUser {
			allowed, known := a.asked[w.permission()]
			a.asked[w.permission()] = (allowed || !known) && w.Annotations.Decision != "forbid"
		}
		// A refusal and a dry run have no version.
		if object := w.ResponseObject.Metadata; object.Version > 0 {
			a.writes[object.UID] = append(a.writes[object.UID], w)
			a.latest[w.ObjectRef.Resource] = max(a.latest[w.ObjectRef.Resource], object.Version)
		}
	}
	return nil
}

// cause finds the call that gave an object a version. One delete may make two versions and be
// answered with the second, so a deletion is put down to the first delete that ended at or after it.
func (a *auditLog) cause(uid types.UID, version uint64, deletion bool) (found write, ok bool) {
	for _, w := range a.writes[uid] {
		answered := w.ResponseObject.Metadata.Version
		if answered != version && (!deletion || w.Verb != "delete" || answered < version) {
			continue
		}
		// A later call that changed nothing is answered with the same version.
		if earliest := found.ResponseObject.Metadata.Version; !ok || answered < earliest || answered == earliest && w.Received.Before(found.Received) {
			found, ok = w, true
		}
	}
	return found, ok
}
