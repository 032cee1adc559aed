package script

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/interlock-ops/interlock/config"
)

// Secret is an environment variable whose value the instance reads with its own role.
type Secret struct {
	config.Secret
	Name, Region string
}

// Secrets lists references in order of name. Those that are no ARN are in the given region.
func Secrets(references map[string]config.Secret, region string) (secrets []Secret) {
	for _, name := range slices.Sorted(maps.Keys(references)) {
		secret := Secret{Secret: references[name], Name: name, Region: region}
		parsed, err := arn.Parse(secret.Parameter + secret.SecretsManager)
		if err == nil {
			secret.Region = parsed.Region
		}
		secrets = append(secrets, secret)
	}
	return secrets
}

// Arguments have the AWS CLI print the value and a newline.
func (s Secret) Arguments() []string {
	common := []string{"--region=" + s.Region, "--output=text"}
	if s.Parameter != "" {
		return append([]string{"ssm", "get-parameter", "--name=" + s.Parameter, "--with-decryption", "--query=Parameter.Value"}, common...)
	}
	// Without the empty default, a binary secret would read as "None".
	return append([]string{"secretsmanager", "get-secret-value", "--secret-id=" + s.SecretsManager, "--query=SecretString || ''"}, common...)
}
