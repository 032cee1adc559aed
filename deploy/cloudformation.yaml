AWSTemplateFormatVersion: "2010-09-09"
Description: What an Interlock worker needs in one region. The interruption queue, the rules that feed it, and its IAM policies.

Parameters:
  OIDCProvider:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9./-]*"
    Description: The EKS cluster's OIDC issuer, without https://. With it, a role is made for the worker's service account. With neither this nor PodIdentityCluster, attach the policies to a role of your own.
  PodIdentityCluster:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_-]*"
    Description: The name of an EKS cluster. With it, the role is given to the service account through EKS Pod Identity, and OIDCProvider is not used.
  DryRun:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether the stack is for a dry run. Its queue is then tagged for one, and its only policy lets the worker read.
  ServiceAccount:
    Type: String
    Default: "interlock:interlock"
    AllowedPattern: "[a-z0-9-]+:[a-z0-9.-]+"
    Description: The worker's, as NAMESPACE:NAME.
  LifecycleHooks:
    Type: CommaDelimitedList
    Default: interlock
    Description: The names of the Auto Scaling hooks that the worker is to complete. Leave out those of other tools.
  PassableRoles:
    Type: CommaDelimitedList
    Default: ""
    Description: The ARNs of the roles that specs may name, as a fleet's role or an instance profile's. Whoever can start a workflow can run code as any of them.
  TaskRoles:
    Type: CommaDelimitedList
    Default: ""
    Description: The ARNs of the task roles and execution roles that deploys and migrations may pass to ECS tasks, besides ecsTaskExecutionRole. Whoever can start a workflow can run code as any of them.
  AnyInstance:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether the worker may terminate, and run commands as root on, every instance. If not, it may on those of fleets and those tagged interlock:managed or aws-node-termination-handler/managed. The tag interlock:commands allows commands alone.
  Documents:
    Type: CommaDelimitedList
    Default: ""
    Description: The ARNs of the SSM documents that migrations may run, besides the two for shell scripts.
  ImageParameters:
    Type: String
    Default: /images/*
    AllowedPattern: "/.+"
    Description: Your own SSM parameters that name AMIs. AWS's public ones can always be read.
  Fleets:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether the worker may run fleets.
  Migrations:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether it may run migrations.
  Deploys:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether it may deploy ECS services, and start the ECS tasks of migrations.
  Rolls:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether it may roll the Auto Scaling groups that are tagged interlock:managed or aws-node-termination-handler/managed. With AnyInstance, it may roll every group.

Conditions:
  UsesPodIdentity: !Not [!Equals [!Ref PodIdentityCluster, ""]]
  HasRole: !Or [{Condition: UsesPodIdentity}, !Not [!Equals [!Ref OIDCProvider, ""]]]
  OnlyReads: !Equals [!Ref DryRun, "true"]
  Acts: !Equals [!Ref DryRun, "false"]
  PassesRoles: !And [{Condition: Acts}, !Not [!Equals [!Join ["", !Ref PassableRoles], ""]]]
  PassesTaskRoles: !And [{Condition: Acts}, !Not [!Equals [!Join ["", !Ref TaskRoles], ""]]]
  HasDocuments: !And [{Condition: Acts}, !Not [!Equals [!Join ["", !Ref Documents], ""]]]
  ReachesAnyInstance: !And [{Condition: Acts}, !Equals [!Ref AnyInstance, "true"]]
  RunsFleets: !And [{Condition: Acts}, !Equals [!Ref Fleets, "true"]]
  RunsMigrations: !And [{Condition: Acts}, !Equals [!Ref Migrations, "true"]]
  RunsDeploys: !And [{Condition: Acts}, !Equals [!Ref Deploys, "true"]]
  RunsRolls: !And [{Condition: Acts}, !Equals [!Ref Rolls, "true"]]
  RollsAnyGroup: !And [{Condition: RunsRolls}, {Condition: ReachesAnyInstance}]

Resources:
  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      # Maintenance is announced weeks ahead, and only once.
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 20
      Tags: [{Key: "interlock:dry-run", Value: !Ref DryRun}]

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A message can have an instance drained, so no other rule may send one.
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: [sqs:SendMessage]
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: [!GetAtt Warnings.Arn, !GetAtt Departures.Arn, !GetAtt Maintenance.Arn, !GetAtt Hooks.Arn, !GetAtt FleetChanges.Arn]

  Warnings:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Spot Instance Interruption Warning
          - EC2 Capacity Reservation Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]

  Departures:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail: {state: [stopping, stopped, shutting-down, terminated]}
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]

  Maintenance:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail: {service: [EC2], eventTypeCategory: [scheduledChange]}
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]

  Hooks:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action, EC2 Instance-launch Lifecycle Action]
        detail: {LifecycleHookName: !Ref LifecycleHooks}
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]

  FleetChanges:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2spotfleet, aws.ec2fleet]
        detail-type: [EC2 Spot Fleet State Change, EC2 Fleet State Change]
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]

  Role:
    Type: AWS::IAM::Role
    Condition: HasRole
    Properties:
      AssumeRolePolicyDocument: !If
        - UsesPodIdentity
        - Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {Service: pods.eks.amazonaws.com}
              Action: [sts:AssumeRole, sts:TagSession]
              Condition:
                StringEquals:
                  aws:RequestTag/eks-cluster-name: !Ref PodIdentityCluster
                  aws:RequestTag/kubernetes-namespace: !Select [0, !Split [":", !Ref ServiceAccount]]
                  aws:RequestTag/kubernetes-service-account: !Select [1, !Split [":", !Ref ServiceAccount]]
        # It is text because a key has to hold the provider.
        - !Sub |
          {
            "Version": "2012-10-17",
            "Statement": [{
              "Effect": "Allow",
              "Principal": {"Federated": "arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/${OIDCProvider}"},
              "Action": "sts:AssumeRoleWithWebIdentity",
              "Condition": {"StringEquals": {
                "${OIDCProvider}:aud": "sts.amazonaws.com",
                "${OIDCProvider}:sub": "system:serviceaccount:${ServiceAccount}"
              }}
            }]
          }

  PodIdentity:
    Type: AWS::EKS::PodIdentityAssociation
    Condition: UsesPodIdentity
    Properties:
      ClusterName: !Ref PodIdentityCluster
      Namespace: !Select [0, !Split [":", !Ref ServiceAccount]]
      ServiceAccount: !Select [1, !Split [":", !Ref ServiceAccount]]
      RoleArn: !GetAtt Role.Arn

  DryRunPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: OnlyReads
    Properties:
      Description: All that an Interlock worker needs for a dry run. It may change nothing, but for deleting the messages of its own queue.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Look
            Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:DescribeAutoScalingGroups
              - autoscaling:DescribeAutoScalingInstances
              - autoscaling:DescribeInstanceRefreshes
              - autoscaling:DescribeLifecycleHooks
              - autoscaling:DescribeScalingActivities
              - cloudwatch:DescribeAlarms
              - cloudwatch:GetMetricData
              - ec2:DescribeFleetHistory
              - ec2:DescribeFleetInstances
              - ec2:DescribeFleets
              - ec2:DescribeInstanceStatus
              - ec2:DescribeInstanceTypes
              - ec2:DescribeInstances
              - ec2:DescribeLaunchTemplateVersions
              - ec2:DescribeLaunchTemplates
              - ec2:DescribeNatGateways
              - ec2:DescribeRouteTables
              - ec2:DescribeSnapshots
              - ec2:DescribeSpotFleetInstances
              - ec2:DescribeSpotFleetRequestHistory
              - ec2:DescribeSpotFleetRequests
              - ec2:DescribeSubnets
              - ec2:DescribeTransitGatewayAttachments
              - ec2:DescribeVolumes
              - ec2:DescribeVpcEndpoints
              - ecs:DescribeContainerInstances
              - ecs:DescribeServiceDeployments
              - ecs:DescribeServiceRevisions
              - ecs:DescribeServices
              - ecs:DescribeTaskDefinition
              - ecs:DescribeTasks
              - ecs:GetTaskProtection
              - ecs:ListClusters
              - ecs:ListContainerInstances
              - ecs:ListServiceDeployments
              - ecs:ListServices
              - ecs:ListTasks
              - elasticloadbalancing:DescribeInstanceHealth
              - elasticloadbalancing:DescribeLoadBalancers
              - elasticloadbalancing:DescribeTargetGroupAttributes
              - elasticloadbalancing:DescribeTargetGroups
              - elasticloadbalancing:DescribeTargetHealth
              - sqs:GetQueueAttributes
              - ssm:DescribeDocument
              - ssm:DescribeInstanceInformation
              - ssm:GetCommandInvocation
              - ssm:ListCommandInvocations
              - ssm:ListCommands
          - Sid: ReadParameters
            Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParameters, ssm:GetParametersByPath]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:*::parameter/aws/service/*
              - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter${ImageParameters}
              - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/interlock/migrations/*
          - Sid: ReadTheQueue
            Effect: Allow
            Action: [sqs:DeleteMessage, sqs:ListQueueTags, sqs:ReceiveMessage]
            Resource: !GetAtt Queue.Arn
          - Sid: Doctor
            Effect: Allow
            Action: [iam:GetRole, iam:SimulatePrincipalPolicy]
            Resource: !If [HasRole, !GetAtt Role.Arn, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*"]

  DrainsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: Acts
    Properties:
      Description: What every Interlock worker needs, for gates, drains and interruptions.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Look
            Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:DescribeAutoScalingGroups
              - autoscaling:DescribeAutoScalingInstances
              - autoscaling:DescribeLifecycleHooks
              - cloudwatch:DescribeAlarms
              - ec2:DescribeFleets
              - ec2:DescribeInstanceStatus
              - ec2:DescribeInstances
              - ec2:DescribeNatGateways
              - ec2:DescribeRouteTables
              - ec2:DescribeSpotFleetRequests
              - ec2:DescribeSubnets
              - ec2:DescribeTransitGatewayAttachments
              - ec2:DescribeVpcEndpoints
              - ecs:DescribeContainerInstances
              - ecs:DescribeServices
              - ecs:DescribeTasks
              - ecs:GetTaskProtection
              - ecs:ListClusters
              - ecs:ListContainerInstances
              - ecs:ListServices
              - ecs:ListTasks
              - elasticloadbalancing:DescribeInstanceHealth
              - elasticloadbalancing:DescribeLoadBalancers
              - elasticloadbalancing:DescribeTargetGroups
              - elasticloadbalancing:DescribeTargetHealth
              - ssm:DescribeInstanceInformation
              - ssm:GetCommandInvocation
              - ssm:ListCommandInvocations
              - ssm:ListCommands
          - Sid: Drain
            Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:CompleteLifecycleAction
              - autoscaling:RecordLifecycleActionHeartbeat
              - ecs:UpdateContainerInstancesState
              - elasticloadbalancing:DeregisterInstancesFromLoadBalancer
              - elasticloadbalancing:DeregisterTargets
              - elasticloadbalancing:RegisterInstancesWithLoadBalancer
              - elasticloadbalancing:RegisterTargets
              - ssm:CancelCommand
          # A tag counts with any value but false, as it does for the worker. Two keys in one statement would both be needed.
          - Sid: TerminateManaged
            Effect: Allow
            Action: [ec2:TerminateInstances]
            Resource: "*"
            Condition:
              StringLike: {"ec2:ResourceTag/interlock:managed": "*"}
              StringNotEqualsIgnoreCase: {"ec2:ResourceTag/interlock:managed": "false"}
          - Sid: TerminateHandled
            Effect: Allow
            Action: [ec2:TerminateInstances]
            Resource: "*"
            Condition:
              StringLike: {"ec2:ResourceTag/aws-node-termination-handler/managed": "*"}
              StringNotEqualsIgnoreCase: {"ec2:ResourceTag/aws-node-termination-handler/managed": "false"}
          - Sid: CommandManaged
            Effect: Allow
            Action: [ssm:SendCommand]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition:
              StringLike: {"ssm:resourceTag/interlock:managed": "*"}
              StringNotEqualsIgnoreCase: {"ssm:resourceTag/interlock:managed": "false"}
          - Sid: CommandHandled
            Effect: Allow
            Action: [ssm:SendCommand]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition:
              StringLike: {"ssm:resourceTag/aws-node-termination-handler/managed": "*"}
              StringNotEqualsIgnoreCase: {"ssm:resourceTag/aws-node-termination-handler/managed": "false"}
          - Sid: CommandTagged
            Effect: Allow
            Action: [ssm:SendCommand]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition:
              StringLike: {"ssm:resourceTag/interlock:commands": "*"}
              StringNotEqualsIgnoreCase: {"ssm:resourceTag/interlock:commands": "false"}
          # A command needs leave for its document as well as for its instances.
          - Sid: RunScripts
            Effect: Allow
            Action: [ssm:SendCommand]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:*::document/AWS-RunShellScript
              - !Sub arn:${AWS::Partition}:ssm:*::document/AWS-RunPowerShellScript
          - Sid: ReadTheQueue
            Effect: Allow
            Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
            Resource: !GetAtt Queue.Arn
          - Sid: Doctor
            Effect: Allow
            Action: [iam:GetRole, iam:SimulatePrincipalPolicy]
            Resource: !If [HasRole, !GetAtt Role.Arn, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*"]

  FleetsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: RunsFleets
    Properties:
      Description: What an Interlock worker needs besides, for fleets.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Look
            Effect: Allow
            Resource: "*"
            Action:
              - cloudwatch:GetMetricData
              - ec2:DescribeFleetHistory
              - ec2:DescribeFleetInstances
              - ec2:DescribeInstanceTypes
              - ec2:DescribeLaunchTemplateVersions
              - ec2:DescribeLaunchTemplates
              - ec2:DescribeSpotFleetInstances
              - ec2:DescribeSpotFleetRequestHistory
              - sqs:GetQueueAttributes
          - Sid: RunFleets
            Effect: Allow
            Resource: "*"
            Action:
              - ec2:CancelSpotFleetRequests
              - ec2:CreateFleet
              - ec2:CreateLaunchTemplate
              - ec2:DeleteFleets
              - ec2:DeleteLaunchTemplate
              - ec2:ModifyFleet
              - ec2:ModifySpotFleetRequest
              - ec2:RequestSpotFleet
              - ec2:RunInstances
          # If the worker could tag a running instance, it could bring any instance within its reach.
          - Sid: TagFleets
            Effect: Allow
            Action: [ec2:CreateTags]
            NotResource: !Sub arn:${AWS::Partition}:ec2:*:*:instance/*
          - Sid: TagAtLaunch
            Effect: Allow
            Action: [ec2:CreateTags]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition: {StringLike: {"ec2:CreateAction": "*"}}
          # EC2 marks a fleet's instances with the fleet's id, but not with its owner.
          - Sid: TerminateInSpotFleets
            Effect: Allow
            Action: [ec2:TerminateInstances]
            Resource: "*"
            Condition: {StringLike: {"ec2:ResourceTag/aws:ec2spot:fleet-request-id": "*"}}
          - Sid: TerminateInEC2Fleets
            Effect: Allow
            Action: [ec2:TerminateInstances]
            Resource: "*"
            Condition: {StringLike: {"ec2:ResourceTag/aws:ec2:fleet-id": "*"}}
          - Sid: CommandInSpotFleets
            Effect: Allow
            Action: [ssm:SendCommand]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition: {StringLike: {"ssm:resourceTag/aws:ec2spot:fleet-request-id": "*"}}
          - Sid: CommandInEC2Fleets
            Effect: Allow
            Action: [ssm:SendCommand]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
            Condition: {StringLike: {"ssm:resourceTag/aws:ec2:fleet-id": "*"}}
          - Sid: ResolveImages
            Effect: Allow
            Action: [ssm:GetParameter]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:*::parameter/aws/service/*
              - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter${ImageParameters}

  MigrationsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: RunsMigrations
    Properties:
      Description: What an Interlock worker needs besides, for migrations.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: KeepTheLedger
            Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParameters, ssm:GetParametersByPath, ssm:PutParameter]
            Resource: !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/interlock/migrations/*
          - Sid: ResolveDocumentVersions
            Effect: Allow
            Action: [ssm:DescribeDocument]
            Resource: "*"
          - Sid: TakeSnapshots
            Effect: Allow
            Action: [ec2:CreateSnapshot, ec2:CreateSnapshots, ec2:DescribeSnapshots, ec2:DescribeVolumes]
            Resource: "*"
          - Sid: TagThem
            Effect: Allow
            Action: [ec2:CreateTags]
            Resource: !Sub arn:${AWS::Partition}:ec2:*::snapshot/*
            Condition: {StringLike: {"ec2:CreateAction": "CreateSnapshot*"}}

  DeploysPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: RunsDeploys
    Properties:
      Description: What an Interlock worker needs besides, for ECS deploys and for migrations in ECS tasks.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Resource: "*"
            Action:
              - ecs:DeregisterContainerInstance
              - ecs:DescribeServiceDeployments
              - ecs:DescribeServiceRevisions
              - ecs:DescribeTaskDefinition
              - ecs:ListServiceDeployments
              - ecs:RegisterTaskDefinition
              - ecs:StopServiceDeployment
              - ecs:StopTask
              - ecs:TagResource
              - ecs:UpdateService
              - elasticloadbalancing:DescribeTargetGroupAttributes
          # These are here because a task, like a deploy, can run any image. Without Deploys, the worker can run none.
          - Sid: RunMigrationTasks
            Effect: Allow
            Action: [ecs:RunTask]
            Resource: "*"
          - Sid: ReadTheirLogs
            Effect: Allow
            Action: [logs:GetLogEvents]
            Resource: !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:*:log-stream:*
          - Sid: PassTheExecutionRole
            Effect: Allow
            Action: [iam:PassRole]
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/ecsTaskExecutionRole
            Condition: {StringEquals: {"iam:PassedToService": ecs-tasks.amazonaws.com}}

  RollsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: RunsRolls
    Properties:
      Description: What an Interlock worker needs besides, for rolls of Auto Scaling groups.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Look
            Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:DescribeInstanceRefreshes
              - autoscaling:DescribeScalingActivities
              - ec2:DescribeLaunchTemplateVersions
          - Sid: ResolveImages
            Effect: Allow
            Action: [ssm:GetParameter]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:*::parameter/aws/service/*
              - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter${ImageParameters}
          # AWS asks this of whoever calls LaunchInstances.
          - Sid: LaunchInAZone
            Effect: Allow
            Action: [ec2:CreateFleet]
            Resource: "*"
          # The worker may write no other tag, or it could bring any group within its reach.
          - Sid: RollManaged
            Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:LaunchInstances
              - autoscaling:ResumeProcesses
              - autoscaling:SetDesiredCapacity
              - autoscaling:SuspendProcesses
              - autoscaling:TerminateInstanceInAutoScalingGroup
              - autoscaling:UpdateAutoScalingGroup
            Condition:
              StringLike: {"aws:ResourceTag/interlock:managed": "*"}
              StringNotEqualsIgnoreCase: {"aws:ResourceTag/interlock:managed": "false"}
          - Sid: TagManaged
            Effect: Allow
            Resource: "*"
            Action: [autoscaling:CreateOrUpdateTags, autoscaling:DeleteTags]
            Condition:
              StringLike: {"aws:ResourceTag/interlock:managed": "*"}
              StringNotEqualsIgnoreCase: {"aws:ResourceTag/interlock:managed": "false"}
              ForAllValues:StringEquals: {"aws:TagKeys": "interlock:roll"}
          - Sid: RollHandled
            Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:LaunchInstances
              - autoscaling:ResumeProcesses
              - autoscaling:SetDesiredCapacity
              - autoscaling:SuspendProcesses
              - autoscaling:TerminateInstanceInAutoScalingGroup
              - autoscaling:UpdateAutoScalingGroup
            Condition:
              StringLike: {"aws:ResourceTag/aws-node-termination-handler/managed": "*"}
              StringNotEqualsIgnoreCase: {"aws:ResourceTag/aws-node-termination-handler/managed": "false"}
          - Sid: TagHandled
            Effect: Allow
            Resource: "*"
            Action: [autoscaling:CreateOrUpdateTags, autoscaling:DeleteTags]
            Condition:
              StringLike: {"aws:ResourceTag/aws-node-termination-handler/managed": "*"}
              StringNotEqualsIgnoreCase: {"aws:ResourceTag/aws-node-termination-handler/managed": "false"}
              ForAllValues:StringEquals: {"aws:TagKeys": "interlock:roll"}

  AnyGroupPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: RollsAnyGroup
    Properties:
      Description: Lets an Interlock worker roll Auto Scaling groups that have none of its tags.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Resource: "*"
            Action:
              - autoscaling:CreateOrUpdateTags
              - autoscaling:DeleteTags
              - autoscaling:LaunchInstances
              - autoscaling:ResumeProcesses
              - autoscaling:SetDesiredCapacity
              - autoscaling:SuspendProcesses
              - autoscaling:TerminateInstanceInAutoScalingGroup
              - autoscaling:UpdateAutoScalingGroup

  TaskRolesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: PassesTaskRoles
    Properties:
      Description: The roles that an Interlock worker may give to ECS tasks.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [iam:PassRole]
            Resource: !Ref TaskRoles
            Condition: {StringEquals: {"iam:PassedToService": ecs-tasks.amazonaws.com}}

  AnyInstancePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: ReachesAnyInstance
    Properties:
      Description: Lets an Interlock worker terminate, and run commands on, instances that have none of its tags.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ec2:TerminateInstances, ssm:SendCommand]
            Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*

  RolesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: PassesRoles
    Properties:
      Description: The roles that an Interlock worker may give to fleets, instances and tasks.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [iam:PassRole]
            Resource: !Ref PassableRoles

  DocumentsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasDocuments
    Properties:
      Description: The SSM documents that an Interlock worker may run.
      Roles: !If [HasRole, [!Ref Role], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:SendCommand]
            Resource: !Ref Documents

Outputs:
  QueueURL:
    Description: For the setting interruptions.queue.
    Value: !Ref Queue
  DeadLettersURL:
    Description: Where a message goes that workers have received 20 times and never stored.
    Value: !Ref DeadLetters
  RoleARN:
    Condition: HasRole
    Description: For the chart's aws.roleArn, unless the worker uses EKS Pod Identity.
    Value: !GetAtt Role.Arn
