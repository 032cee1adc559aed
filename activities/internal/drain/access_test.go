package drain

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsecs "github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// underTemplate is a scene whose worker has what a stack of the shipped template allows.
func underTemplate(t *testing.T, parameters testbed.Parameters) *activitytest.Scene {
	t.Helper()
	s := activitytest.NewScene(t)
	s.Cluster, s.Settings.Kubernetes.Context = nil, config.None
	policy, statements := testbed.Policy(t), testbed.Statements(t, parameters)
	s.Cloud.Tune(func(o *sandbox.Options) { o.Policy, o.Statements = policy, statements })
	return s
}

func TestTheTemplateReachesOnlyTaggedInstances(t *testing.T) {
	type reach struct{ commands, terminates bool }
	all, none := reach{true, true}, reach{}
	byTag := map[[2]string]reach{
		{"aws:ec2spot:fleet-request-id", "sfr-1"}: all,
		{"aws:ec2:fleet-id", "fleet-1"}:           all,
		{"interlock:commands", "true"}:            {commands: true},
		{"interlock:commands", "false"}:           none,
		{"Name", "database"}:                      none,
	}
	for _, key := range config.DefaultSettings().Interruptions.ManagedTags {
		byTag[[2]string{key, "true"}], byTag[[2]string{key, ""}], byTag[[2]string{key, "False"}] = all, all, none
	}
	for _, anyInstance := range []string{"false", "true"} {
		s := underTemplate(t, testbed.Parameters{"AnyInstance": anyInstance})
		tags, ids := map[string][2]string{}, []string{}
		for tag := range byTag {
			id := s.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{tag[0]: tag[1]}})
			tags[id], ids = tag, append(ids, id)
		}

		// They share each call, and one that is denied must not hold up the others.
		region := s.Account.Region(sandbox.Region)
		_, sent := region.Send(t.Context(), ids, cloud.Script{Text: "true"})
		foreseen := region.MayTerminate(t.Context(), ids)
		terminated := region.Terminate(t.Context(), ids)
		for id, tag := range tags {
			want := byTag[tag]
			if anyInstance == "true" {
				want = all
			}
			assert.Equal(t, want, reach{sent[id] == nil, terminated[id] == nil}, tag)
			assert.Equal(t, want.terminates, foreseen[id] == nil, tag)
		}
	}
}

func TestTheWorkerCannotTagAnInstanceIntoItsReach(t *testing.T) {
	s := underTemplate(t, nil)
	region, managed := s.Account.Region(sandbox.Region), map[string]string{"interlock:managed": "true"}
	require.NoError(t, region.Tag(t.Context(), s.Old.ID, managed))
	assert.ErrorContains(t, region.Tag(t.Context(), s.Cloud.AddInstance(sandbox.Instance{}), managed), "UnauthorizedOperation")
}

func TestTheTemplatePassesTaskRoles(t *testing.T) {
	const web, other = "arn:aws:iam::111122223333:role/web", "arn:aws:iam::111122223333:role/other"
	register := func(role string, parameters testbed.Parameters) error {
		client := awsecs.NewFromConfig(underTemplate(t, parameters).Cloud.Config())
		_, err := client.RegisterTaskDefinition(t.Context(), &awsecs.RegisterTaskDefinitionInput{
			Family: aws.String("web"), TaskRoleArn: &role, ContainerDefinitions: []ecstypes.ContainerDefinition{{Image: aws.String("web")}},
		})
		return err
	}
	require.NoError(t, register("arn:aws:iam::111122223333:role/ecsTaskExecutionRole", nil))
	require.ErrorContains(t, register(web, nil), "AccessDenied")
	require.NoError(t, register(web, testbed.Parameters{"TaskRoles": other + "," + web}))
	assert.ErrorContains(t, register(web, testbed.Parameters{"TaskRoles": other}), "AccessDenied")
}

func TestADrainIsPermittedOnlyIfAWSWouldLetItFinish(t *testing.T) {
	const dryRun = "DryRunTerminateInstances"
	keep, end := drain.Cause{Kind: drain.CauseRequest}, drain.Cause{Kind: drain.CauseRequest, Terminate: true}
	forced := drain.Cause{Kind: drain.CauseSpot, Terminate: true, Deadline: time.Now().Add(time.Minute)}
	for name, test := range map[string]struct {
		tag   string
		cause drain.Cause
		fault sandbox.Fault
		want  core.State
	}{
		"managed":                  {tag: "interlock:managed", cause: end, want: core.Met},
		"not to be terminated":     {tag: "interlock:commands", cause: end, want: core.Blocked},
		"kept, with commands":      {tag: "interlock:commands", cause: keep, want: core.Met},
		"not to be commanded":      {tag: "Name", cause: keep, want: core.Blocked},
		"forced":                   {tag: "Name", cause: forced, want: core.Met},
		"a dry run with no answer": {tag: "interlock:managed", cause: end, fault: sandbox.Fault{Action: dryRun, Mode: sandbox.Empty}, want: core.Pending},
		"a dry run that fails":     {tag: "interlock:managed", cause: end, fault: sandbox.Fault{Action: dryRun, Mode: sandbox.Throttled}, want: core.Pending},
		"no simulator":             {tag: "interlock:managed", cause: keep, fault: sandbox.Fault{Action: "SimulatePrincipalPolicy", Mode: sandbox.Denied}, want: core.Met},
		"a silent simulator":       {tag: "interlock:managed", cause: keep, fault: sandbox.Fault{Action: "SimulatePrincipalPolicy", Mode: sandbox.Empty}, want: core.Met},
		"no role":                  {tag: "interlock:managed", cause: keep, fault: sandbox.Fault{Action: "GetRole", Mode: sandbox.Empty}, want: core.Met},
	} {
		t.Run(name, func(t *testing.T) {
			s := underTemplate(t, nil)
			s.Instance = drain.Instance{ID: s.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{test.tag: "true"}}), Since: time.Now()}
			if test.fault.Action != "" {
				s.Cloud.Inject(test.fault)
			}
			result, err := s.TakeStep(t.Context(), New(s.Set).PermitDisruption, test.cause)
			require.NoError(t, err)
			assert.Equal(t, test.want, result.Verdict.State, result.Verdict.Message)
			assert.True(t, s.Cloud.Instance(s.Instance.ID).Up())
			if test.cause.Kind == drain.CauseSpot {
				assert.Zero(t, s.Cloud.Record().Count(dryRun, "SimulatePrincipalPolicy"))
			}
		})
	}
}
