# Sized by an endpoint that knows which instances are busy, and replaced a quarter at a time.
kind: Fleet
name: render
region: us-east-1
demand:
  url: http://127.0.0.1:8090/demand
  max: 200
  step: 50
replace:
  maxSurge: 25%
onDemandFallback: {after: 10m, max: 20}
drain:
  commands: [stop-worker --after-task]
  timeout: 3h

ec2Fleet:
  TargetCapacitySpecification: {DefaultTargetCapacityType: spot}
  SpotOptions: {AllocationStrategy: price-capacity-optimized}
  LaunchTemplateConfigs:
    - LaunchTemplateSpecification: {LaunchTemplateName: render, Version: $Default}
      Overrides:
        - {InstanceType: c6i.4xlarge, WeightedCapacity: 1}
        - {InstanceType: c6i.8xlarge, WeightedCapacity: 2}
