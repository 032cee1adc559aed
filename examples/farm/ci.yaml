# Sized by a metric, never below two, and replaced only at weekends.
kind: Fleet
name: ci
region: us-east-1
demand:
  metric: {namespace: CI, name: UnfinishedJobs, dimensions: {Pool: linux}}
  min: 2
  max: 60
  idle: 20m
replace:
  maxUnavailable: 2
  timeZone: Europe/Berlin
  windows: [{days: [Sat, Sun], start: "02:00", duration: 6h}]
drain:
  commands: [systemctl stop ci-agent]

spotFleet:
  IamFleetRole: arn:aws:iam::111122223333:role/aws-ec2-spot-fleet-tagging-role
  LaunchSpecifications: [{ImageId: "resolve:ssm:/images/ci", InstanceType: m6i.xlarge}]
