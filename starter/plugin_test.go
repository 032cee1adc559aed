package starter

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAsAPluginTheHelpNamesKubectl(t *testing.T) {
	var help strings.Builder
	exit := Run(t.Context(), Options{Program: "kubectl-interlock", Args: []string{"drain", "--help"}, Stdout: &help, Stderr: &help})
	assert.Zero(t, exit)
	assert.Contains(t, help.String(), "kubectl interlock drain [NODE|INSTANCE...]")
}
