package sandbox

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// AWS's own documents, which run the script that they are given.
const (
	shellDocument      = "AWS-RunShellScript"
	powerShellDocument = "AWS-RunPowerShellScript"
)

func runsScript(document string) bool {
	return document == shellDocument || document == powerShellDocument
}

// builtInDocuments returns the steps of each.
func builtInDocuments() map[string][]string {
	return map[string][]string{shellDocument: {"aws:runShellScript"}, powerShellDocument: {"aws:runPowerShellScript"}}
}

// AddDocument adds a user's SSM document, which runs on either platform. Given no steps, it has one, "main".
func (c *Cloud) AddDocument(name string, steps ...string) {
	defer c.lock()()
	if len(steps) == 0 {
		steps = []string{"main"}
	}
	c.ssm.documents[name] = slices.Clone(steps)
}

// executionTimeout is how long a document may run, or 0 for no limit.
func executionTimeout(document string, parameters map[string][]string) time.Duration {
	seconds, _ := strconv.Atoi(strings.Join(parameters["executionTimeout"], "")) // None is the default.
	if seconds == 0 && runsScript(document) {
		return time.Hour
	}
	return time.Duration(seconds) * time.Second
}
