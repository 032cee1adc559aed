# Replaces the outdated instances of an Auto Scaling group, one zone at a time.
kind: Roll
name: general
region: us-east-1
autoScalingGroups: [eks-general] # or nodeSelector, or ecsCluster
maxSurge: 10%
canary:
  instances: 1
  bake: 10m
