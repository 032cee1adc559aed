"""Prints what the one installation on a moto server consists of, without the names that differ between two tools.

Given a CloudFormation template and its parameters as JSON, it first creates a stack of them.
"""

import json
import pathlib
import sys

import boto3
from cfnlint.decode import cfn_yaml

if len(sys.argv) > 1:
    # moto splits a list only if it is passed, so the defaults are passed too.
    declared = cfn_yaml.load(sys.argv[1])["Parameters"]
    parameters = {key: str(value["Default"]) for key, value in declared.items() if value.get("Default")} | json.loads(sys.argv[2])
    boto3.client("cloudformation").create_stack(
        StackName="interlock",
        TemplateBody=pathlib.Path(sys.argv[1]).read_text(),
        Capabilities=["CAPABILITY_IAM"],
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
    )

iam, sqs, bus = boto3.client("iam"), boto3.client("sqs"), boto3.client("events")
queues = [(url, sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]) for url in sqs.list_queues()["QueueUrls"]]
((url, queue),) = [(url, attributes) for url, attributes in queues if "RedrivePolicy" in attributes]
(role,) = iam.list_roles()["Roles"]
names = {queue["QueueArn"]: "the queue", role["Arn"]: "the role"}


def listed(value):
    return value if isinstance(value, list) else [value]


def grants(statement):
    rest = {key: value for key, value in statement.items() if key not in ("Sid", "Action", "Resource")}
    for action in listed(statement["Action"]):
        for resource in listed(statement.get("Resource", "")):
            yield f"{action} {names.get(resource, resource)} {json.dumps(rest, sort_keys=True)}"


facts = {"trusts " + grant for statement in role["AssumeRolePolicyDocument"]["Statement"] for grant in grants(statement)}
for policy in iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"]:
    document = iam.get_policy_version(PolicyArn=policy["PolicyArn"], VersionId="v1")["PolicyVersion"]["Document"]
    facts.update(grant for statement in document["Statement"] for grant in grants(statement))
for rule in bus.list_rules()["Rules"]:
    targets = [names.get(target["Arn"]) for target in bus.list_targets_by_rule(Rule=rule["Name"])["Targets"]]
    facts.add(f"rule {json.dumps(json.loads(rule['EventPattern']), sort_keys=True)} to {targets}")
facts.add(f"queue {queue['MessageRetentionPeriod']} {json.loads(queue['RedrivePolicy'])['maxReceiveCount']}")
facts.add(f"queue tagged {sqs.list_queue_tags(QueueUrl=url).get('Tags', {}).get('interlock:dry-run')}")
json.dump(sorted(facts), sys.stdout)
