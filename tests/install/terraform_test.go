//go:build install

package install

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const (
	issuer = `"oidc.eks.us-east-1.amazonaws.com/id/0A1B"`
	role   = `"arn:aws:iam::123456789012:role/one"`
	script = `"arn:aws:ssm:us-east-1:123456789012:document/migrate"`
)

func TestTheModuleGrantsWhatTheTemplateDoes(t *testing.T) {
	for name, test := range map[string]struct{ parameters, variables string }{
		"by default": {`{"OIDCProvider": ` + issuer + `}`, "oidc_provider = " + issuer},
		"with everything": {
			`{"OIDCProvider": ` + issuer + `, "AnyInstance": "true", "LifecycleHooks": "a,b", "ImageParameters": "/amis/*", "ServiceAccount": "ops:worker",
				"PassableRoles": ` + role + `, "TaskRoles": ` + role + `, "Documents": ` + script + `}`,
			fmt.Sprintf("oidc_provider = %s\nany_instance = true\nlifecycle_hooks = [\"a\", \"b\"]\nimage_parameters = \"/amis/*\"\n"+
				"service_account = \"ops:worker\"\npassable_roles = [%s]\ntask_roles = [%[2]s]\ndocuments = [%s]", issuer, role, script),
		},
		"only for drains, with Pod Identity": {
			`{"PodIdentityCluster": "prod", "Fleets": "false", "Migrations": "false", "Deploys": "false", "Rolls": "false"}`,
			"pod_identity_cluster = \"prod\"\nfleets = false\nmigrations = false\ndeploys = false\nrolls = false",
		},
		"for a dry run": {
			`{"OIDCProvider": ` + issuer + `, "DryRun": "true", "AnyInstance": "true"}`,
			"oidc_provider = " + issuer + "\ndry_run = true\nany_instance = true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack := run(t, onMoto(t), "python3", "testdata/grants.py", testbed.Shipped("deploy/cloudformation.yaml"), test.parameters)
			env := onMoto(t)
			applyModule(t, env, test.variables)
			module := rig.Decode[[]string](t, run(t, env, "python3", "testdata/grants.py"))
			assert.Greater(t, len(module), 40)
			assert.Equal(t, rig.Decode[[]string](t, stack), module)
		})
	}
}

func onMoto(t *testing.T) []string {
	return testbed.Env(t, "AWS_ENDPOINT_URL="+testbed.Moto(t), "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1")
}

func applyModule(t *testing.T, env []string, variables string) {
	dir, tofu := t.TempDir(), testbed.Program(t, "tofu")
	require.NoError(t, os.CopyFS(filepath.Join(dir, "module"), os.DirFS(testbed.Shipped("deploy/terraform"))))
	root := fmt.Sprintf("module \"interlock\" {\nsource = \"./module\"\n%s\n}\n", variables)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(root), 0o600))

	// conda-forge's provider is installed beside OpenTofu, but under another address than OpenTofu's default.
	plugins := filepath.Join(filepath.Dir(tofu), "..", "plugins")
	addresses, err := fs.Glob(os.DirFS(plugins), "*/hashicorp/aws")
	require.NoError(t, err)
	require.Len(t, addresses, 1)
	override := fmt.Sprintf("terraform {\nrequired_providers {\naws = { source = %q }\n}\n}\n", addresses[0])
	require.NoError(t, os.WriteFile(filepath.Join(dir, "module", "override.tf"), []byte(override), 0o600))
	run(t, env, "tofu", "-chdir="+dir, "init", "-plugin-dir="+plugins)
	// moto has no associations of Pod Identity.
	run(t, env, "tofu", "-chdir="+dir, "apply", "-auto-approve", "-exclude=module.interlock.aws_eks_pod_identity_association.this")
}
