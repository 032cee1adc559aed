// Package script wraps a user's commands for SSM, which by itself gives the
// exit code of the last line only, reads some codes as orders, and runs a script
// again that a restart has interrupted.
package script

import (
	"embed"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/interlock-ops/interlock/internal/domain/ready"
)

//go:embed *.tmpl
var files embed.FS

// Users' text reaches a template only through quote.
var (
	shell      = parse("shell.tmpl", quoteForShell)
	powerShell = parse("powershell.tmpl", quoteForPowerShell)
)

func parse(name string, quote func(string) string) *template.Template {
	codes := map[string]int{
		"running": ready.ExitCloudInitRunning, "failed": ready.ExitCloudInitFailed, "degraded": ready.ExitCloudInitDegraded,
		"absent": ready.ExitCloudInitAbsent, "probe": ready.ExitProbeFailed, "interrupted": ready.ExitInterrupted,
	}
	return template.Must(template.New(name).Option("missingkey=error").Funcs(template.FuncMap{
		"quote": quote, "codes": func() map[string]int { return codes },
		"checkLists": checkLists, "listCheck": func() string { return listCheck },
		"rivalSucceeded": func() string { return rivalSucceeded },
		"allButLast":     func(commands []string) []string { return commands[:len(commands)-1] },
		"last":           func(commands []string) string { return commands[len(commands)-1] },
	}).ParseFS(files, name))
}

// quoteForShell also parts braces, because SSM would expand {{ssm:name}} before the shell saw it.
func quoteForShell(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `{`, `{''`).Replace(text) + "'"
}

// quoteForPowerShell leaves nothing for SSM to expand, nor for Windows PowerShell to read in the wrong code page.
func quoteForPowerShell(text string) string {
	return "([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('" + base64.StdEncoding.EncodeToString([]byte(text)) + "')))"
}

// Document names the SSM document that runs a script.
func Document(windows bool) string {
	if windows {
		return "AWS-RunPowerShellScript"
	}
	return "AWS-RunShellScript"
}

// Wrap returns a script that runs the commands in order and stops at the first
// that fails, with its exit code.
func Wrap(commands []string, windows bool) string { return render("plain", commands, windows) }

// Probe returns a script that exits 0 if the gates are passed, and otherwise says by its exit code which is not.
func Probe(gates ready.InsideGates, windows bool) string { return render("probe", gates, windows) }

// Once is commands that must not run twice.
type Once struct {
	Commands    []string
	Environment map[string]string
	// Secrets join the environment on the instance, and are hidden in the output there.
	Secrets []Secret
	// Folder holds the lock and the markers of all the runs that exclude each other. It is relative.
	Folder string
	// Run names this one.
	Run string
	// Twins are earlier runs of the same commands that are not known to have succeeded. If one did, so does this.
	Twins []string
	// Rivals are such runs of other commands for the same purpose. If one succeeded, this one fails.
	Rivals []string
	// Others are earlier runs whose result does not matter.
	Others []string
}

// Earlier returns the runs that must no longer start once this one has.
func (o Once) Earlier() []string { return slices.Concat(o.Twins, o.Rivals, o.Others) }

const rivalSucceeded = "an earlier run of this version did succeed, with other content, so nothing has run; " +
	"apply that content again and retry to record it, and give the change a new version"

// WrapOnce is Wrap under a lock. Run again, the script gives the first run's exit code, or else ready.ExitInterrupted.
func WrapOnce(once Once, windows bool) string { return render("once", once, windows) }

// Reboot returns a script that has the agent reboot the instance and run the script again. It exits 0 only in a later
// boot than that of its first run, and prints the ids of both. Only the Folder and the Run count.
func Reboot(once Once, windows bool) string { return render("reboot", once, windows) }

// Kill is the tasks of one host whose containers must go, and how long they get to stop.
type Kill struct {
	Tasks []string
	Grace time.Duration
}

// Seconds is the grace as Docker takes it.
func (k Kill) Seconds() int { return int(k.Grace.Seconds()) }

// KillContainers returns a script that stops, and then kills, the containers of those tasks and no others.
func KillContainers(kill Kill, windows bool) string { return render("kill", kill, windows) }

// RestartAgent returns a script that restarts the ECS agent, which leaves the containers running.
func RestartAgent(windows bool) string { return render("restart", struct{}{}, windows) }

func render[T any](name string, data T, windows bool) string {
	templates := shell
	if windows {
		templates = powerShell
	}
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(fmt.Sprintf("script: %v", err))
	}
	return text.String()
}
