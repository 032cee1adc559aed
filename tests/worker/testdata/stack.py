"""Creates a stack of the template on moto, puts each sample event on its bus, and prints what came of it."""

import json
import pathlib
import sys

import boto3

template, samples = map(pathlib.Path, sys.argv[1:])
events = {path.stem: json.loads(path.read_text()) for path in samples.glob("*.json")}
events = {name: event for name, event in events.items() if "source" in event}
hooks = {event["detail"].get("LifecycleHookName") for event in events.values()} - {None}
foreign = json.loads(json.dumps(events["asg-terminate-eventbridge"]))
foreign["detail"]["LifecycleHookName"] = "another-tools"
events["another-tools-hook"] = foreign

parameters = {
    "OIDCProvider": "oidc.eks.us-east-1.amazonaws.com/id/0A1B",
    "LifecycleHooks": ",".join(hooks),
    "PassableRoles": "arn:aws:iam::123456789012:role/fleet",
}
stacks = boto3.client("cloudformation")
stacks.create_stack(
    StackName="interlock",
    TemplateBody=template.read_text(),
    Capabilities=["CAPABILITY_IAM"],
    Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
)
outputs = {output["OutputKey"]: output["OutputValue"] for output in stacks.describe_stacks()["Stacks"][0]["Outputs"]}

bus, sqs, delivered = boto3.client("events"), boto3.client("sqs"), []
for name, event in events.items():
    bus.put_events(Entries=[{"Source": event["source"], "DetailType": event["detail-type"], "Detail": json.dumps(event["detail"])}])
    for message in sqs.receive_message(QueueUrl=outputs["QueueURL"], MaxNumberOfMessages=10).get("Messages", []):
        sqs.delete_message(QueueUrl=outputs["QueueURL"], ReceiptHandle=message["ReceiptHandle"])
        delivered.append(name)
redrive = sqs.get_queue_attributes(QueueUrl=outputs["QueueURL"], AttributeNames=["All"])["Attributes"]["RedrivePolicy"]

iam, actions = boto3.client("iam"), set()
for policy in iam.list_attached_role_policies(RoleName=outputs["RoleARN"].split("/")[-1])["AttachedPolicies"]:
    document = iam.get_policy_version(PolicyArn=policy["PolicyArn"], VersionId="v1")["PolicyVersion"]["Document"]
    actions.update(action for statement in document["Statement"] for action in statement["Action"])

json.dump(
    {"outputs": outputs, "delivered": delivered, "deadLetters": json.loads(redrive)["deadLetterTargetArn"], "actions": sorted(actions)},
    sys.stdout,
)
