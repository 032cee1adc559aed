# Every field of every kind.
apiVersion: interlock/v1
kind: Fleet
name: render
region: eu-west-1
capacity: 4
adopt: true
acknowledge: [ReplaceUnhealthyInstances]
ec2Fleet:
  ReplaceUnhealthyInstances: true
  ValidUntil: 2031-01-31T12:00:00Z
  TargetCapacitySpecification:
    DefaultTargetCapacityType: spot
  LaunchTemplateConfigs:
    - LaunchTemplateSpecification:
        LaunchTemplateName: render
        Version: 3
      Overrides:
        - InstanceType: c5.large
          MaxPrice: 0.10
ready:
  egress: endpoints
  endpoints: [ssm, ecr.api]
  timeout: 20m
drain:
  commands:
    - >-
      stop-worker
      --after-frame
    - |
      sync
      echo "terminé" > /tmp/done
  timeout: 2h
  budget: 25%
relaunch:
  backoff: 1m
  limit: 5
  window: 6h
---
kind: Ready
name: private-subnets
region: eu-west-1
subnetIds:
  - subnet-0a1b2c3d
  - subnet-0e4f5a6b
ready:
  timeout: 90s
