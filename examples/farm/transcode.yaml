# Sized by a queue. Each instance works on four messages at a time.
kind: Fleet
name: transcode
region: us-east-1
demand:
  queue: https://sqs.us-east-1.amazonaws.com/111122223333/transcode
  workPerInstance: 4
  max: 30
drain:
  # A queue does not say who is busy, so this must return only when the instance's work is done.
  commands: [systemctl stop transcoder]

spotFleet:
  IamFleetRole: arn:aws:iam::111122223333:role/aws-ec2-spot-fleet-tagging-role
  LaunchSpecifications: [{ImageId: ami-12c6146b, InstanceType: c5.2xlarge}]
