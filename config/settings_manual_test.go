package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualHasEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../docs/settings.md")
	require.NoError(t, err)
	var documented, known []string
	for _, row := range regexp.MustCompile("\n\\| (`[^|]+\\|[^|]+)").FindAllStringSubmatch(string(manual), -1) {
		documented = append(documented, strings.FieldsFunc(row[1], func(r rune) bool { return strings.ContainsRune("`|, ", r) })...)
	}
	for _, s := range new(Settings).table() {
		known = append(known, s.key, strings.TrimPrefix(s.variables()[0], envPrefix))
	}
	assert.ElementsMatch(t, known, documented)
}
