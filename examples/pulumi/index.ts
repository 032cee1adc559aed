// An instance that starts only when its subnet has egress, and a migration that runs on it once.
// It needs `interlock` on the PATH, which takes its AWS credentials from the environment.

import * as aws from "@pulumi/aws";

import * as interlock from "./interlock";
import { privateSubnet } from "./network";

const region = aws.getRegionOutput().region;

const subnetReady = interlock.apply(
  "subnet-ready",
  { kind: "Ready", name: "app-subnet", region, subnetIds: [privateSubnet.id], ready: { egress: "internet" } },
  { dependsOn: privateSubnet.routing },
);

const role = new aws.iam.Role("app", {
  assumeRolePolicy: aws.iam.assumeRolePolicyForPrincipal({ Service: "ec2.amazonaws.com" }),
});
const ssmAccess = new aws.iam.RolePolicyAttachment("ssm", {
  role: role.name,
  policyArn: "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore",
});
const image = aws.ssm.getParameterOutput({
  name: "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64",
});

const instance = new aws.ec2.Instance(
  "app",
  {
    ami: image.insecureValue,
    instanceType: "t3.micro",
    subnetId: privateSubnet.id,
    iamInstanceProfile: new aws.iam.InstanceProfile("app", { role: role.name }).name,
    // cloud-init gets one try at this, and it needs the internet.
    userData: "#cloud-config\npackages: [sqlite]\n",
  },
  // A newer image is no reason to lose the database.
  { dependsOn: [subnetReady, ssmAccess], ignoreChanges: ["ami"] },
);

interlock.apply("migration", {
  kind: "Migration",
  region,
  // The scope names the database. This one lives on the instance, so a new instance starts afresh.
  scope: instance.id,
  name: "schema",
  // Raise it with each change: a version that was applied is refused with other commands.
  version: "42",
  instanceId: instance.id,
  commands: ["mkdir -p /var/lib/app", "sqlite3 /var/lib/app/app.db 'CREATE TABLE orders (id INTEGER PRIMARY KEY)'"],
  ready: { cloudInit: true },
});

export const instanceId = instance.id;
