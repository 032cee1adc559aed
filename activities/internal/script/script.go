// Package script wraps a user's commands for SSM, which by itself gives the
// exit code of the last line only, reads some codes as orders, and runs a script
// again that a restart has interrupted.
package script

import (
	"embed"
	"encoding/base64"
	"fmt"
	"strings"
	"text/template"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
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
		"running": model.ExitCloudInitRunning, "failed": model.ExitCloudInitFailed, "degraded": model.ExitCloudInitDegraded,
		"absent": model.ExitCloudInitAbsent, "probe": model.ExitProbeFailed, "interrupted": model.ExitInterrupted,
	}
	return template.Must(template.New(name).Option("missingkey=error").Funcs(template.FuncMap{
		"quote": quote, "codes": func() map[string]int { return codes },
		"allButLast": func(commands []string) []string { return commands[:len(commands)-1] },
		"last":       func(commands []string) string { return commands[len(commands)-1] },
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
func Probe(gates model.InsideGates, windows bool) string { return render("probe", gates, windows) }

// Once is commands that must not run twice.
type Once struct {
	Commands    []string
	Environment map[string]string
	// Folder holds the lock and the markers of all the runs that exclude each other. It is relative.
	Folder string
	// Run names this one.
	Run string
	// Twins are earlier runs of the same commands that are believed not to have happened, and Others those of different ones.
	Twins, Others []string
}

// WrapOnce is Wrap under a lock. Run again, the script gives the first run's exit code, or else model.ExitInterrupted.
func WrapOnce(once Once, windows bool) string { return render("once", once, windows) }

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
