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

// documentVersion is one version of a document. The first has the number 1.
type documentVersion struct {
	steps []string
	hash  string
}

// builtInDocuments returns the versions of each.
func builtInDocuments() map[string][]documentVersion {
	return map[string][]documentVersion{
		shellDocument:      {{steps: []string{"aws:runShellScript"}, hash: "shell"}},
		powerShellDocument: {{steps: []string{"aws:runPowerShellScript"}, hash: "powershell"}},
	}
}

// AddDocument adds a version of a user's SSM document, and makes it the default. It runs on either
// platform. Given no steps, it has one, "main".
func (c *Cloud) AddDocument(name string, steps ...string) {
	defer c.lock()()
	if len(steps) == 0 {
		steps = []string{"main"}
	}
	c.ssm.documents[name] = append(c.ssm.documents[name], documentVersion{slices.Clone(steps), c.uuid()})
}

// DeleteDocument deletes every version of a document.
func (c *Cloud) DeleteDocument(name string) {
	defer c.lock()()
	delete(c.ssm.documents, name)
}

// document returns a version and its number.
func (c *Cloud) document(name, version string) (documentVersion, string, error) {
	versions := c.ssm.documents[name]
	if len(versions) == 0 {
		return documentVersion{}, "", refuse("InvalidDocument", "The document %s does not exist.", name)
	}
	if version == "" || version == "$DEFAULT" || version == "$LATEST" {
		version = strconv.Itoa(len(versions))
	}
	number, err := strconv.Atoi(version)
	if err != nil || number < 1 || number > len(versions) {
		return documentVersion{}, "", refuse("InvalidDocumentVersion", "The document version is not valid or does not exist.")
	}
	return versions[number-1], version, nil
}

func (c *Cloud) describeDocument(_ request, in struct{ Name, DocumentVersion string }) (any, error) {
	version, number, err := c.document(in.Name, in.DocumentVersion)
	type description struct{ Name, DocumentVersion, Hash, HashType string }
	return struct{ Document description }{description{in.Name, number, version.hash, "Sha256"}}, err
}

// executionTimeout is how long a document may run, or 0 for no limit.
func executionTimeout(document string, parameters map[string][]string) time.Duration {
	seconds, _ := strconv.Atoi(strings.Join(parameters["executionTimeout"], "")) // None is the default.
	if seconds == 0 && runsScript(document) {
		return time.Hour
	}
	return time.Duration(seconds) * time.Second
}
