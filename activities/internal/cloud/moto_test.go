package cloud

import (
	"encoding/json"
	"path"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const motoRegion = "us-east-1"

// TestCallsOnMoto checks wire formats against a server that nobody here wrote. It runs no service and no command, so it can play no journey.
func TestCallsOnMoto(t *testing.T) {
	config := aws.Config{BaseEndpoint: aws.String(testbed.Moto(t)), Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")}
	region := NewAccount(config, Options{RateShare: 100}).Region(motoRegion)
	t.Run("a deploy's", func(t *testing.T) { deployOnMoto(t, region) })
	t.Run("a migration's", func(t *testing.T) { migrateOnMoto(t, region) })
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func deployOnMoto(t *testing.T, r *Region) {
	ctx, name := t.Context(), observed.ServiceName{Region: motoRegion, Cluster: "prod", Name: "web"}
	cluster := r.Cluster(name.Cluster)
	assert.Empty(t, must(r.View(ctx, name))(t).Name)
	must(r.ecs.CreateCluster(ctx, &ecs.CreateClusterInput{ClusterName: &name.Cluster}))(t)
	first := must(r.ecs.RegisterTaskDefinition(ctx, &ecs.RegisterTaskDefinitionInput{Family: &name.Name, ContainerDefinitions: []types.ContainerDefinition{{
		Name: aws.String("app"), Image: aws.String("app:1"), Memory: aws.Int32(512), StopTimeout: aws.Int32(120),
		Environment: []types.KeyValuePair{{Name: aws.String("A"), Value: aws.String("b")}},
	}}}))(t).TaskDefinition.TaskDefinitionArn
	group := must(r.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: &name.Name, TargetType: elbtypes.TargetTypeEnumLambda}))(t).TargetGroups[0].TargetGroupArn
	must(r.ecs.CreateService(ctx, &ecs.CreateServiceInput{
		Cluster: &name.Cluster, ServiceName: &name.Name, TaskDefinition: first, DesiredCount: aws.Int32(2),
		LoadBalancers: []types.LoadBalancer{{TargetGroupArn: group}}, Tags: []types.Tag{{Key: aws.String(observed.TagStuckAllow), Value: aws.String("stopTask")}},
	}))(t)

	view := must(r.View(ctx, name))(t)
	assert.Equal(t, []any{"web", "ECS", 2, *first}, []any{view.Name, view.Controller, view.Desired, view.Primary().TaskDefinition})
	assert.Equal(t, new("stopTask"), must(cluster.Services(ctx))(t)[0].Allow)
	assert.Equal(t, 300*time.Second, must(r.deregistrationDelay(ctx, view.Groups()))(t))
	assert.Equal(t, 120*time.Second, must(r.revision(ctx, *first))(t).StopTimeout)

	second := must(r.RegisterDraft(ctx, must(r.DraftImages(ctx, *first, map[string]string{"app": "app:2"}))(t)))(t)
	assert.Equal(t, "web:2", path.Base(second))
	assert.Equal(t, second, must(r.DraftImages(ctx, *first, map[string]string{"app": "app:2"}))(t).ARN, "a repeat finds it by its tag")
	copied := must(r.taskDefinition(ctx, second))(t).ContainerDefinitions[0]
	assert.Equal(t, []string{"app:2", "b"}, []string{*copied.Image, *copied.Environment[0].Value})
	draft := must(r.DraftDefinition(ctx, second, json.RawMessage(`{"family": "web", "containerDefinitions": [{"name": "app", "image": "app:3", "memory": 512}]}`)))(t)
	third := must(r.RegisterDraft(ctx, draft))(t)
	assert.Equal(t, third, must(r.DraftNamed(ctx, "web"))(t).ARN)

	// Moto takes the update, and starts no deployment for it.
	_, err := cluster.Update(ctx, name.Name, third, false)
	require.ErrorContains(t, err, "does not hold what was asked for")
	assert.Equal(t, third, *must(r.ecs.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &name.Cluster, Services: []string{name.Name}}))(t).Services[0].TaskDefinition)

	instance := must(r.ec2.RunInstances(ctx, &ec2.RunInstancesInput{ImageId: aws.String("ami-12c6146b"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1)}))(t).Instances[0].InstanceId
	host := must(r.ecs.RegisterContainerInstance(ctx, &ecs.RegisterContainerInstanceInput{
		Cluster: &name.Cluster, InstanceIdentityDocument: aws.String(`{"instanceId": "` + *instance + `"}`),
	}))(t).ContainerInstance.ContainerInstanceArn
	assert.Equal(t, *instance, must(cluster.readHosts(ctx, []string{*host}))(t)[*host].InstanceID)
	// No task is run: the SDK cannot read moto's description of one.
	require.NoError(t, cluster.Deregister(ctx, *host))
	assert.Zero(t, must(cluster.Size(ctx))(t))
}

func migrateOnMoto(t *testing.T, r *Region) {
	ctx, ledger := t.Context(), migration.LedgerName{Region: motoRegion, Scope: "prod-db", Name: "schema"}
	var want []migration.LedgerEntry
	for number := 1; number <= 6; number++ { // That is two pages.
		entry := migration.LedgerEntry{Number: number, Claim: migration.LedgerClaim{Format: 1, Version: "1", Marker: "ours", Timeout: 1e9}, Outcome: &migration.LedgerOutcome{Format: 1, Result: migration.RunFailed}}
		assert.True(t, must(r.Claim(ctx, ledger, number, entry.Claim))(t))
		assert.False(t, must(r.Claim(ctx, ledger, number, migration.LedgerClaim{Marker: "theirs"}))(t))
		require.NoError(t, r.Close(ctx, ledger, number, *entry.Outcome))
		want = append(want, entry)
	}
	assert.Equal(t, want, must(r.Ledger(ctx, ledger))(t))
	assert.Equal(t, want[4:], must(r.LedgerFrom(ctx, ledger, 5))(t))
	assert.Equal(t, want[1:2], must(r.ClosedEntries(ctx, ledger, []int{2}))(t))
	require.NoError(t, r.ExtendLedgerIndex(ctx, ledger, migration.LedgerIndex{}, want))
	assert.Equal(t, migration.LedgerIndex{}.With(want), must(r.LedgerIndex(ctx, ledger))(t))
	assert.Equal(t, want, must(r.Ledger(ctx, ledger))(t), "a listing does not show the index")
	assert.Equal(t, "ours", must(r.ClaimedBy(ctx, ledger, 1))(t))
	assert.Empty(t, must(r.Ledger(ctx, migration.LedgerName{Scope: "prod-db", Name: "sche"}))(t))

	volume := must(r.ec2.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: aws.String(motoRegion + "a"), Size: aws.Int32(1)}))(t).VolumeId
	request := migration.SnapshotRequest{OperationID: "migration", Token: "token", VolumeIDs: []string{*volume}}
	ids := must(r.TakeSnapshots(ctx, request, "default"))(t)
	assert.Equal(t, ids, must(r.TakeSnapshots(ctx, request, "default"))(t))
	assert.Equal(t, "completed", must(r.Snapshots(ctx, ids))(t)[0].State)

	instance := must(r.ec2.RunInstances(ctx, &ec2.RunInstancesInput{ImageId: aws.String("ami-12c6146b"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1)}))(t).Instances[0]
	must(r.ec2.AttachVolume(ctx, &ec2.AttachVolumeInput{InstanceId: instance.InstanceId, VolumeId: volume, Device: aws.String("/dev/sdf")}))(t)
	request.Token, request.VolumeIDs = "another", append(request.VolumeIDs, *instance.BlockDeviceMappings[0].Ebs.VolumeId)
	ids = must(r.TakeSnapshots(ctx, request, "default"))(t)
	assert.Len(t, ids, 2)
	assert.Equal(t, ids, must(r.TakeSnapshots(ctx, request, "default"))(t))

	const document = `{"schemaVersion": "2.2", "description": "d", "mainSteps": [{"action": "aws:runShellScript", "name": "a", "inputs": {"runCommand": ["true"]}}]}`
	must(r.ssm.CreateDocument(ctx, &ssm.CreateDocumentInput{Name: aws.String("Migrate"), Content: aws.String(document), DocumentType: "Command", DocumentFormat: "JSON"}))(t)
	revision := must(r.ResolveDocument(ctx, "Migrate", ""))(t)
	assert.Equal(t, "1", revision.Version)
	assert.NotEmpty(t, revision.Hash)
}
