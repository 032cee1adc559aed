// Package script wraps a user's commands for SSM, which by itself gives the
// exit code of the last line only, and reads some codes as orders.
package script

import (
	"fmt"
	"strings"
)

// Document names the SSM document that runs a script.
func Document(windows bool) string {
	if windows {
		return "AWS-RunPowerShellScript"
	}
	return "AWS-RunShellScript"
}

// Wrap returns a script that runs the commands in order and stops at the first
// that fails, with its exit code.
func Wrap(commands []string, windows bool) string {
	if windows {
		return powerShell(commands)
	}
	return shell(commands)
}

// The agent reports 168 as a success, and reboots on 194 (3010 on Windows) and
// runs the script again. Neither is what a command that failed meant.
const (
	shellEnd = `)
code=$?
case $code in 168|169|194) echo "exit code $code" >&2; code=1 ;; esac
exit $code
`
	powerShellEach = `$global:LASTEXITCODE = 0
try { Invoke-Expression (%s) } catch { [Console]::Error.WriteLine($_); exit 1 }
if ($LASTEXITCODE -in 168, 169, 3010) { [Console]::Error.WriteLine("exit code $LASTEXITCODE"); exit 1 }
if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }
`
)

// shell gives each command to eval as one quoted word, so that an open quote or
// a stray parenthesis in it cannot reach the wrapper. Braces are parted because
// SSM would expand {{ssm:name}} before the shell saw it.
func shell(commands []string) string {
	quote := strings.NewReplacer(`'`, `'\''`, `{`, `{''`)
	var b strings.Builder
	b.WriteString("(\nset -e\n")
	for _, command := range commands {
		// set -e alone would overlook a command such as `false && true`.
		fmt.Fprintf(&b, "eval '%s'\ncode=$?; [ $code -eq 0 ] || exit $code\n", quote.Replace(command))
	}
	return b.String() + shellEnd
}

func powerShell(commands []string) string {
	// PowerShell also ends a string at a typographic quote.
	quote := strings.NewReplacer(`'`, `''`, "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛", `{`, `{' + '`)
	var b strings.Builder
	b.WriteString("$ErrorActionPreference = 'Stop'\n")
	for _, command := range commands {
		fmt.Fprintf(&b, powerShellEach, "'"+quote.Replace(command)+"'")
	}
	return b.String() + "exit 0\n"
}
