package testbed

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// The images that machines can have. No registry holds them.
const (
	Busybox     = "localhost/busybox:1"
	WorkerImage = "localhost/interlock-worker:1"
)

func (m *Machines) addBusybox() {
	m.tb.Helper()
	applets, err := exec.CommandContext(m.tb.Context(), Program(m.tb, "busybox"), "--list").Output()
	require.NoError(m.tb, err)
	files := fstest.MapFS{}
	for applet := range strings.FieldsSeq(string(applets)) {
		files["bin/"+applet] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("busybox")}
	}
	files["bin/busybox"] = m.executable("busybox")
	m.addImage(Busybox, files, `{"Env": ["PATH=/bin"], "Cmd": ["sleep", "infinity"]}`)
}

// AddWorkerImage gives the machines that boot from now on an image like the Dockerfile's.
func (m *Machines) AddWorkerImage() {
	m.tb.Helper()
	m.addImage(WorkerImage, fstest.MapFS{"interlock-worker": m.executable("interlock-worker")}, `{"User": "65532:65532", "Entrypoint": ["/interlock-worker"]}`)
}

func (m *Machines) executable(name string) *fstest.MapFile {
	m.tb.Helper()
	program, err := os.ReadFile(Program(m.tb, name))
	require.NoError(m.tb, err)
	return &fstest.MapFile{Mode: 0o755, Data: program}
}

// addImage writes an image of one layer, in the format of `docker save`.
func (m *Machines) addImage(name string, files fs.FS, config string) {
	m.tb.Helper()
	layer := m.archive(files)
	image := m.archive(fstest.MapFS{
		"layer.tar":     {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, name)},
		"config.json": {Data: fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": %s, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
			runtime.GOARCH, config, sha256.Sum256(layer))},
	})
	require.NoError(m.tb, os.WriteFile(filepath.Join(m.images, path.Base(name)+".tar"), image, 0o600))
}

func (m *Machines) archive(files fs.FS) []byte {
	m.tb.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	require.NoError(m.tb, writer.AddFS(files))
	require.NoError(m.tb, writer.Close())
	return archive.Bytes()
}
