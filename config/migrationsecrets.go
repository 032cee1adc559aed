package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Secret says where the instance finds a value, so that neither Temporal nor SSM's record of the command has it.
type Secret struct {
	// Parameter is a name or an ARN in Parameter Store.
	Parameter string `json:"parameter,omitempty"`
	// SecretsManager is a name or an ARN in Secrets Manager.
	SecretsManager string `json:"secretsManager,omitempty"`
	// Key picks one field of a value that is a JSON object.
	Key string `json:"key,omitempty"`
}

// maxSecrets keeps the script well inside one SSM request.
const maxSecrets = 20

var (
	parameterReference = regexp.MustCompile(`^(arn:[a-z-]+:ssm:[a-z0-9-]+:\d{12}:parameter)?[\w./-]{1,512}(:[\w.-]{1,100})?$`)
	secretReference    = regexp.MustCompile(`^(arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:)?[\w/+=.@!-]{1,512}$`)
	secretKeyPattern   = regexp.MustCompile(`^[^\x00-\x1f]{1,128}$`)
)

func (m *Migration) checkSecrets(v decode.Value) {
	switch {
	case len(m.Secrets) > 0 && m.Document != "":
		v.Faultf("applies only with commands; have the document's own steps read their secrets")
	case len(m.Secrets) > maxSecrets:
		v.Faultf("has %d entries, and the limit is %d", len(m.Secrets), maxSecrets)
	}
	for _, name := range v.Keys() {
		field, secret := v.Get(name), m.Secrets[name]
		switch {
		case !variablePattern.MatchString(name):
			field.Faultf("is not the name of an environment variable")
		case m.Parameters[name] != nil || m.ScriptOf(true).Parameters[name] != nil:
			field.Faultf("is also a parameter; give one of the two")
		case (secret.Parameter == "") == (secret.SecretsManager == ""):
			field.Faultf("needs exactly one of parameter and secretsManager")
		case secret.Parameter != "" && !parameterReference.MatchString(secret.Parameter):
			field.Get("parameter").Faultf("must be the name or the ARN of a parameter, such as /prod/db/password")
		case secret.SecretsManager != "" && !secretReference.MatchString(secret.SecretsManager):
			field.Get("secretsManager").Faultf("must be the name or the ARN of a secret, such as prod/db")
		case secret.Key != "" && !secretKeyPattern.MatchString(secret.Key):
			field.Get("key").Faultf("must be one line of at most 128 characters")
		}
	}
}

func (m *Migration) readSecrets(v decode.Value) {
	// The usual fault would quote what is there, which may be the secret itself.
	if v.Present() && !v.IsMap() {
		v.Faultf("must say where each value is, as in {PGPASSWORD: {parameter: /prod/db/password}}")
	}
	for _, name := range v.Keys() {
		if !v.Get(name).IsMap() {
			v.Get(name).Faultf("must say where the value is, as in {parameter: /prod/db/password} or {secretsManager: prod/db}")
		}
		if m.Secrets == nil {
			m.Secrets = map[string]Secret{}
		}
		var secret Secret
		v.Get(name).Decode(&secret)
		m.Secrets[name] = secret
	}
	m.checkSecrets(v)
}

const secretWords = `PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|TOKEN|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET|ENCRYPTION)_?KEY`

var (
	// Only the end of a name counts, so that SECRET_ARN and PASSWORD_FILE pass.
	secretName = regexp.MustCompile(`(?i)(?:` + secretWords + `)$`)
	// harmlessValue is a switch, a reference, or the path of a file.
	harmlessValue = regexp.MustCompile(`(?i)^(|true|false|yes|no|0|1|arn:.*|\{\{\s*ssm(-secure)?:.*\}\}|(/[a-z_.][\w.-]*){2,})$`)
	// passwordInURL is one that is written out, and does not come from a variable.
	passwordInURL = regexp.MustCompile("://[^\\s/:@]*:[^\\s/@$`{][^\\s/@]*@")
	// secretAssignment sets a variable to text that is written out.
	secretAssignment = regexp.MustCompile(`\b([A-Z0-9_]*(?:` + secretWords + `)|password)=['"]?([^\s'"$;` + "`" + `\\][^\s'";]*)`)
)

// PlainSecret returns an error that names the first place where the spec seems to hold a secret's value, or else nil.
func (m Migration) PlainSecret() error {
	dryRun, task := cmp.Or(m.DryRun, &DryRun{}), cmp.Or(m.Task, &MigrationTask{})
	place := cmp.Or(
		secretVariable("parameters", m.Parameters), secretCommand("commands", m.Commands),
		secretVariable("task.environment", task.variables()), secretCommand("task.command", task.Command),
		secretVariable("dryRun.parameters", dryRun.Parameters), secretCommand("dryRun.commands", dryRun.Commands),
		secretVariable("dryRun.environment", dryRun.variables()), secretCommand("dryRun.command", dryRun.Command),
	)
	if place == "" {
		return nil
	}
	if m.Task != nil {
		const remedy = "put it in Parameter Store or Secrets Manager, and name it in the task definition's `secrets`"
		return fmt.Errorf("%s seems to hold a secret, which Temporal and ECS would keep in plain text; %s", place, remedy)
	}
	remedy := "put it in Parameter Store or Secrets Manager, and name it under `secrets`"
	if m.Document != "" {
		remedy = "give the document the name of a secret to read, or use `commands` with `secrets`"
	}
	return fmt.Errorf("%s seems to hold a secret, which Temporal and SSM would keep in plain text; %s", place, remedy)
}

func secretVariable(field string, parameters map[string][]string) (place string) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := strings.Join(parameters[name], " ")
		if secretName.MatchString(name) && !harmlessValue.MatchString(value) || writesOutSecret(value) {
			return field + "." + name
		}
	}
	return ""
}

func secretCommand(field string, commands []string) (place string) {
	i := slices.IndexFunc(commands, writesOutSecret)
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("%s[%d]", field, i)
}

func writesOutSecret(text string) bool {
	for _, assignment := range secretAssignment.FindAllStringSubmatch(text, -1) {
		if !harmlessValue.MatchString(assignment[2]) {
			return true
		}
	}
	return passwordInURL.MatchString(text)
}
