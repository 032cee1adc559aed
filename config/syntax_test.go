package config_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const bom = "\ufeff"

func asUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	savers := map[string]func(string) string{
		"BOM":              func(s string) string { return bom + s },
		"CRLF":             crlf,
		"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"PowerShell":       func(s string) string { return asUTF16(binary.LittleEndian, bom+crlf(s)) },
		"UTF-16BE":         func(s string) string { return asUTF16(binary.BigEndian, bom+s) },
		"no final newline": strings.TrimSpace,
	}
	texts := map[string]string{
		"YAML": fixture(t, "farm.yaml"),
		"JSON": `{"kind": "Fleet", "name": "a", "spotFleet":` + "\n" + fixture(t, "requests/spot-console.json") + "}\n",
	}
	for syntax, text := range texts {
		want, err := load(text)
		require.NoError(t, err)
		_, wantFault := load(strings.Replace(text, "ValidUntil", "ValidUntl", 1))
		require.Error(t, wantFault)

		for name, save := range savers {
			t.Run(syntax+"/"+name, func(t *testing.T) {
				got, err := load(save(text))
				require.NoError(t, err)
				assert.Equal(t, want, got)

				_, err = load(save(strings.Replace(text, "ValidUntil", "ValidUntl", 1)))
				assert.Equal(t, wantFault, err, "a fault keeps its line and column")
			})
		}
	}
}

func TestSeveralDocuments(t *testing.T) {
	a, b := "kind: Ready\nname: a\nsubnetIds: [subnet-1]\n", "kind: Ready\nname: b\nsubnetIds: [subnet-1]\n"
	jsonA := `{"kind": "Ready", "name": "a", "subnetIds": ["subnet-1"]}`
	jsonB := `{"kind": "Ready", "name": "b", "subnetIds": ["subnet-1"]}`
	for name, text := range map[string]string{
		"separated":          a + "---\n" + b,
		"with empty ones":    "---\n---\n" + a + "---\n# nothing\n---\n" + b + "---\n",
		"with end markers":   "%YAML 1.2\n---\n" + a + "...\n" + b + "...\n",
		"joined with BOMs":   bom + a + bom + "---\n" + b,
		"a stream of JSON":   jsonA + "\n" + jsonB,
		"JSON with dashes":   jsonA + "\n---\n" + jsonB,
		"JSON and then YAML": jsonA + "\n---\n" + b,
	} {
		t.Run(name, func(t *testing.T) {
			specs, err := load(text)
			require.NoError(t, err)
			assert.Equal(t, []string{"ready/us-east-1/a", "ready/us-east-1/b"}, ids(specs))
		})
	}
}

func TestTextIsReadAsWritten(t *testing.T) {
	tests := []struct{ written, want string }{
		{"1.10", "1.10"},
		{"010", "010"},
		{"0x1F", "0x1F"},
		{"1e3", "1e3"},
		{"12345678901234567890123", "12345678901234567890123"},
		{"no", "no"},
		{"True", "True"},
		{"2030-01-31", "2030-01-31"},
		{"!!str 1.10", "1.10"},
		{`"null"`, "null"},
		{"stop # politely", "stop"},
		{`C:\tools\stop.exe`, `C:\tools\stop.exe`},
		{`"a\tb: c"`, "a\tb: c"},
		{"'a\tb: c'", "a\tb: c"},
		{"|\n      a\tb: c\n      ---\n      # d", "a\tb: c\n---\n# d\n"},
		{"| # why\n      a\tb: c", "a\tb: c\n"},
		{">-\n      stop\n      --wait", "stop --wait"},
		{">-\n      stop \n      --wait\t\n      --all ", "stop --wait --all"},
		{">- # why\n      stop \n      --wait", "stop --wait"},
	}
	for _, tt := range tests {
		t.Run(tt.written, func(t *testing.T) {
			for _, end := range []string{"", "\n", "\nadopt: true\n"} {
				fleet := loadFleet(t, fleetSpec+"drain:\n  commands:\n    - "+tt.written+end)
				assert.Equal(t, []string{tt.want}, fleet.Drain.Commands, "followed by %q", end)
			}
		})
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	fleet := loadFleet(t, fleetHead+`
spotFleet:
  IamFleetRole: role
  TargetCapacity: 1
  LaunchSpecifications:
    - &small {ImageId: &image ami-1, InstanceType: c5.large}
    - {InstanceType: c5.xlarge, <<: *small}
    - {ImageId: *image}
`)
	assert.JSONEq(t, `{"IamFleetRole": "role", "TargetCapacity": 1, "LaunchSpecifications": [
		{"ImageId": "ami-1", "InstanceType": "c5.large"},
		{"ImageId": "ami-1", "InstanceType": "c5.xlarge"},
		{"ImageId": "ami-1"}]}`, string(fleet.SpotFleet))
}

func TestSyntaxFaults(t *testing.T) {
	command := fleetSpec + "drain:\n  commands:\n    - "
	testRefusals(t, []refusal{
		{"unclosed bracket", "kind: Ready\nsubnetIds: [a\n", "", "is not valid YAML"},
		{"tab indentation", "ready:\n\tegress: none\n", "", "indent with spaces"},
		{"tab in unquoted text", command + "stop\t--wait\n", "", "has a tab inside a value"},
		{"tab in double quotes", command + "\"stop\t--wait\"\n", "", "has a tab inside a value"},
		{"missing comma in braces", spotFleet("Context: a SpotPrice: 1"), "", "needs a comma"},
		{"missing comma in JSON", `{"kind": "Ready", "name": 1 "region": "eu-west-1"}`, "", "is not valid JSON"},
		{"JSON cut short", `{"kind": "Ready", "name": "a`, "", "ends before a quote or bracket is closed"},
		{"negation read as a tag", command + "! pgrep worker\n", "", "put it in quotes"},
		{"glob read as an alias", command + "*.sh\n", "", "put it in quotes"},
		{"colon read as a map", command + "echo done: yes\n", "drain.commands[0]", "in quotes"},
		{"merge of text", readySpec + "<<: a\n", "", "merges only a map"},
		{"Latin-1", readySpec + "# caf\xe9\n", "", "save the file as UTF-8"},
		{"UTF-16 without a BOM", asUTF16(binary.LittleEndian, readySpec), "", "save the file as UTF-8"},
		{"a list of specs", "- kind: Ready\n", "", "must be a map of fields, not a list"},
		{"prose", "hello\n", "", "must be a map of fields"},
	})
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	testRefusals(t, []refusal{
		{"alias bomb", bomb, "", "aliases that expand to more than 1 MiB"},
		{"alias to itself", "a: &a [*a]\n", "", "no anchor &a"},
		{"deep brackets", strings.Repeat("[", 10_000), "", "levels deep"},
		{"deep blocks", strings.Repeat("- ", 10_000), "", "levels deep"},
		{"deep JSON", strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100), "", "levels deep"},
		{"long key", strings.Repeat("k", 513) + ": 1\n", "", "key longer than 512 bytes"},
		{"too many values", strings.Repeat("- a\n", 25_001), "", "write it as JSON"},
		{"too large once escaped", spotFleet(`Context: "` + strings.Repeat("&", 200_000) + `"`), "", "larger than 1 MiB as JSON"},
	})
}

// endless never ends, so a loader that reads before it measures never returns.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestSizeLimit(t *testing.T) {
	full := readySpec + "#" + strings.Repeat("x", 1<<20-len(readySpec)-1)
	_, err := load(full)
	require.NoError(t, err)

	_, err = load(full + "x")
	require.EqualError(t, err, "<stdin>: is larger than 1 MiB")

	_, err = config.Load([]string{"-"}, endless{}, region)
	require.EqualError(t, err, "<stdin>: is larger than 1 MiB")
}
