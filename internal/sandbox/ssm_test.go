package sandbox_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// node is one instance, as SSM shows it.
type node struct {
	*testing.T
	cloud  *sandbox.Cloud
	client *ssm.Client
	id     string
}

func newNode(t *testing.T) node {
	t.Helper()
	cloud, _ := start(t, sandbox.Options{})
	return node{t, cloud, ssm.NewFromConfig(plain(cloud)), cloud.AddInstance(sandbox.Instance{})}
}

func (n node) trySend(document string, parameters map[string][]string) (*ssm.SendCommandOutput, error) {
	return n.client.SendCommand(n.Context(), &ssm.SendCommandInput{DocumentName: &document, InstanceIds: []string{n.id}, Parameters: parameters})
}

func (n node) send(document string, parameters map[string][]string) (commandID string) {
	reply, err := n.trySend(document, parameters)
	require.NoError(n, err)
	return *reply.Command.CommandId
}

func (n node) get(commandID string, step *string) (*ssm.GetCommandInvocationOutput, error) {
	return n.client.GetCommandInvocation(n.Context(), &ssm.GetCommandInvocationInput{CommandId: &commandID, InstanceId: &n.id, PluginName: step})
}

func (n node) invocations(commandID string) []types.CommandInvocation {
	reply, err := n.client.ListCommandInvocations(n.Context(), &ssm.ListCommandInvocationsInput{CommandId: &commandID, InstanceId: &n.id, Details: true})
	require.NoError(n, err)
	return reply.CommandInvocations
}

func (n node) commands() []types.Command {
	reply, err := n.client.ListCommands(n.Context(), &ssm.ListCommandsInput{InstanceId: &n.id})
	require.NoError(n, err)
	return reply.Commands
}

func (n node) endAs(result sandbox.Result) {
	n.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return result })
}

func TestOnlyARegisteredAgentIsListedAndReached(t *testing.T) {
	n := newNode(t)
	agents := func() []types.InstanceInformation {
		reply, err := n.client.DescribeInstanceInformation(t.Context(), &ssm.DescribeInstanceInformationInput{
			Filters: []types.InstanceInformationStringFilter{{Key: aws.String("InstanceIds"), Values: []string{n.id}}},
		})
		require.NoError(t, err)
		return reply.InstanceInformationList
	}
	assert.Equal(t, types.PingStatusOnline, agents()[0].PingStatus)
	n.cloud.SetAgent(n.id, "ConnectionLost")
	assert.Equal(t, types.PingStatusConnectionLost, agents()[0].PingStatus)
	n.cloud.SetAgent(n.id, "")
	assert.Empty(t, agents())
	assert.Equal(t, "InvalidInstanceId", codeOf(t, errOf(n.trySend("AWS-RunShellScript", nil))))
}

func TestADocumentIsReadStepByStep(t *testing.T) {
	n := newNode(t)
	assert.Equal(t, "InvalidDocument", codeOf(t, errOf(n.trySend("Migrate", nil))))
	n.cloud.AddDocument("Migrate", "fetch", "apply", "report")
	n.endAs(sandbox.Result{Step: "apply", ExitCode: 3, Stdout: strings.Repeat("é", 3000)})
	id := n.send("Migrate", map[string][]string{"Version": {"42"}})
	assert.Equal(t, map[string][]string{"Version": {"42"}}, n.cloud.Commands()[0].Parameters)

	invocation := n.invocations(id)[0]
	assert.Equal(t, types.CommandInvocationStatusFailed, invocation.Status)
	require.Len(t, invocation.CommandPlugins, 3)
	assert.Equal(t, strings.Repeat("é", 2500), *invocation.CommandPlugins[1].Output)
	assert.Equal(t, types.CommandPluginStatusSuccess, invocation.CommandPlugins[2].Status)

	assert.Equal(t, "InvalidPluginName", codeOf(t, errOf(n.get(id, nil))))
	step, err := n.get(id, invocation.CommandPlugins[1].Name)
	require.NoError(t, err)
	assert.EqualValues(t, 3, step.ResponseCode)
}

func TestACommandMayEndWithNoExitCode(t *testing.T) {
	n := newNode(t)
	n.endAs(sandbox.Result{EndsAs: "TimedOut", Details: "Delivery Timed Out"})
	step, err := n.get(n.send("AWS-RunShellScript", nil), aws.String("aws:runShellScript"))
	require.NoError(t, err)
	assert.Equal(t, types.CommandInvocationStatusTimedOut, step.Status)
	assert.Equal(t, "Delivery Timed Out", *step.StatusDetails)
	assert.EqualValues(t, -1, step.ResponseCode)

	n.endAs(sandbox.Result{NoInvocation: true})
	id := n.send("AWS-RunShellScript", nil)
	assert.Equal(t, types.CommandStatusSuccess, n.commands()[0].Status)
	assert.Empty(t, n.invocations(id))
	assert.Equal(t, "InvocationDoesNotExist", codeOf(t, errOf(n.get(id, nil))))
}

func TestHistoryIsForgotten(t *testing.T) {
	n := newNode(t)
	id := n.send("AWS-RunShellScript", nil)
	n.cloud.ForgetCommands()
	assert.Empty(t, n.commands())
	assert.Equal(t, "InvocationDoesNotExist", codeOf(t, errOf(n.get(id, nil))))
	assert.Len(t, n.cloud.Commands(), 1)
}

func TestACommandIsListedOnceForAllItsInstances(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	client, ids := ssm.NewFromConfig(plain(cloud)), addInstances(cloud, 51, sandbox.Instance{})
	send := func(ids []string) error {
		return errOf(client.SendCommand(t.Context(), &ssm.SendCommandInput{DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: ids}))
	}
	list := func(in ssm.ListCommandsInput) []types.Command {
		reply, err := client.ListCommands(t.Context(), &in)
		require.NoError(t, err)
		return reply.Commands
	}
	cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		return sandbox.Result{Hold: command.InstanceID == ids[1]}
	})
	assert.Equal(t, "ValidationException", codeOf(t, send(ids)))
	require.NoError(t, send(ids[:50]))

	commands := list(ssm.ListCommandsInput{})
	require.Len(t, commands, 1)
	assert.Equal(t, ids[:50], commands[0].InstanceIds)
	assert.Equal(t, types.CommandStatusInProgress, commands[0].Status)
	assert.Empty(t, list(ssm.ListCommandsInput{InstanceId: &ids[50]}))
	for offset, rows := range map[time.Duration]int{-time.Hour: 1, time.Hour: 0} {
		after := time.Now().Add(offset).UTC().Format(time.RFC3339)
		assert.Len(t, list(ssm.ListCommandsInput{Filters: []types.CommandFilter{{Key: types.CommandFilterKeyInvokedAfter, Value: &after}}}), rows)
	}

	cloud.OnCommand(nil)
	assert.Equal(t, types.CommandStatusSuccess, list(ssm.ListCommandsInput{InstanceId: &ids[0]})[0].Status)
}

func TestAnUndeliveredCommandRunsOnlyIfItIsNotCancelled(t *testing.T) {
	n := newNode(t)
	n.cloud.WithholdCommands(n.id, "Delayed")
	cancelled, kept := n.send("AWS-RunShellScript", nil), n.send("AWS-RunShellScript", nil)
	requireState := func(commandID string, status types.CommandInvocationStatus, code int32) {
		reply, err := n.get(commandID, nil)
		require.NoError(t, err)
		require.Equal(t, status, reply.Status)
		require.Equal(t, code, reply.ResponseCode)
	}
	requireState(kept, types.CommandInvocationStatusDelayed, -1)

	require.NoError(t, errOf(n.client.CancelCommand(t.Context(), &ssm.CancelCommandInput{CommandId: &cancelled})))
	n.cloud.DeliverCommands(n.id)
	requireState(cancelled, types.CommandInvocationStatusCancelled, -1)
	requireState(kept, types.CommandInvocationStatusSuccess, 0)
}
