# A Spot Fleet of render workers. It runs as it is on `interlock dev --sandbox`. On moto, which has no SSM agents, add `serving: false` under `ready`.
# For a real account, put in your own role, AMI and subnet.
kind: Fleet
name: render
region: us-east-1
capacity: 2

# What `aws ec2 request-spot-fleet` takes. `spotFleetFile: request.json` reads the file that you have.
spotFleet:
  IamFleetRole: arn:aws:iam::111122223333:role/aws-ec2-spot-fleet-tagging-role
  AllocationStrategy: priceCapacityOptimized
  LaunchSpecifications:
    - ImageId: ami-12c6146b
      InstanceType: c5.large
      EbsOptimized: true # moto cannot describe a request without it

ready:
  # moto's default VPC has no internet gateway. Leave this out, and the subnets' egress is checked.
  egress: none
  timeout: 15m

drain:
  # Runs on each instance through SSM, and must exit 0 before the instance is terminated.
  commands:
    - systemctl stop render-worker
