terraform {
  required_version = ">= 1.7"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.0"
    }
  }
}

locals {
  firestore = var.store == "firestore"
}

resource "google_project_service" "api" {
  for_each = toset(concat(
    ["iam", "iamcredentials", "logging", "monitoring", "pubsub", "secretmanager"],
    local.firestore ? ["firestore"] : [],
  ))

  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}
