data "google_project" "this" {
  project_id = var.project
}

locals {
  pubsub_agent = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
}

resource "google_pubsub_topic" "dead_letter" {
  project = var.project
  name    = "${var.name}-dead-letter"

  depends_on = [google_project_service.api]
}

resource "google_pubsub_subscription" "dead_letter" {
  project              = var.project
  name                 = "${var.name}-dead-letter"
  topic                = google_pubsub_topic.dead_letter.id
  ack_deadline_seconds = 20

  # An entry may already be a day old when it gets here, and must stay younger than pod-retention.
  message_retention_duration = "86400s"

  expiration_policy {
    ttl = "" # never
  }
}

# Without both of these grants Pub/Sub counts no attempts and forwards nothing.
resource "google_pubsub_topic_iam_member" "dead_letter" {
  project = var.project
  topic   = google_pubsub_topic.dead_letter.name
  role    = "roles/pubsub.publisher"
  member  = local.pubsub_agent
}

resource "google_pubsub_subscription_iam_member" "dead_letter" {
  for_each = local.feeds

  project      = var.project
  subscription = google_pubsub_subscription.feed[each.key].name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}
