# An instance that starts only when its subnet has egress, and a migration that runs on it once.
# It needs `interlock` on the PATH, which takes its AWS credentials from the environment.

terraform {
  required_version = ">= 1.4"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "region" {
  type    = string
  default = "us-east-1"
}

provider "aws" {
  region = var.region
}

locals {
  # The spec is in the environment, so no shell ever parses it. --local needs no worker,
  # and any exit code but 0 taints the resource, so that the next apply asks again.
  apply = "printf '%s' \"$SPEC\" | interlock apply -f - --local --wait"

  ready = jsonencode({
    kind      = "Ready"
    name      = "app-subnet"
    region    = var.region
    subnetIds = [aws_subnet.private.id]
    ready     = { egress = "internet" }
  })

  migration = jsonencode({
    kind   = "Migration"
    region = var.region
    # The scope names the database. This one lives on the instance, so a new instance starts afresh.
    scope = aws_instance.app.id
    name  = "schema"
    # Raise it with each change: a version that was applied is refused with other commands.
    version    = "42"
    instanceId = aws_instance.app.id
    commands = [
      "mkdir -p /var/lib/app",
      "sqlite3 /var/lib/app/app.db 'CREATE TABLE orders (id INTEGER PRIMARY KEY)'",
    ]
    ready = { cloudInit = true }
  })
}

resource "terraform_data" "subnet_ready" {
  triggers_replace = local.ready

  provisioner "local-exec" {
    command     = local.apply
    environment = { SPEC = local.ready }
  }

  depends_on = [aws_route.private, aws_route_table_association.private]
}

resource "aws_instance" "app" {
  ami                  = data.aws_ssm_parameter.image.insecure_value
  instance_type        = "t3.micro"
  subnet_id            = aws_subnet.private.id
  iam_instance_profile = aws_iam_instance_profile.app.name

  # cloud-init gets one try at this, and it needs the internet.
  user_data = <<-YAML
    #cloud-config
    packages: [sqlite]
  YAML

  depends_on = [terraform_data.subnet_ready, aws_iam_role_policy_attachment.ssm]

  lifecycle {
    # A newer image is no reason to lose the database.
    ignore_changes = [ami]
  }
}

resource "terraform_data" "migration" {
  triggers_replace = local.migration

  provisioner "local-exec" {
    command     = local.apply
    environment = { SPEC = local.migration }
  }
}

data "aws_ssm_parameter" "image" {
  name = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
}
