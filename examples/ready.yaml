# Waits until a subnet has working egress, so that a pipeline can start instances in it.
kind: Ready
name: public-subnet
region: us-east-1
subnetIds: [subnet-0a1b]
ready: {egress: internet, timeout: 15m}
