locals {
  # A test holds this file against every query that the store makes.
  schema      = jsondecode(file("${path.module}/firestore.json"))
  collections = toset(local.firestore ? local.schema.collections : [])
}

resource "google_firestore_database" "store" {
  count = local.firestore ? 1 : 0

  project         = var.project
  name            = var.firestore_database
  location_id     = var.firestore_location
  type            = "FIRESTORE_NATIVE"
  deletion_policy = "ABANDON" # destroying the module keeps the episodes

  lifecycle {
    precondition {
      condition     = var.firestore_location != null
      error_message = "Set firestore_location, best to the cluster's region."
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_firestore_index" "composite" {
  for_each = {
    for index in local.schema.compositeIndexes :
    join("/", concat([index.collection], index.fields)) => index if local.firestore
  }

  project    = var.project
  database   = google_firestore_database.store[0].name
  collection = each.value.collection

  dynamic "fields" {
    for_each = each.value.fields
    content {
      field_path = fields.value
      order      = "ASCENDING"
    }
  }
}

# A record without the field, such as a live Pod, never expires.
resource "google_firestore_field" "ttl" {
  for_each = local.collections

  project    = var.project
  database   = google_firestore_database.store[0].name
  collection = each.key
  field      = local.schema.ttlField

  ttl_config {}
  index_config {}
}

# An index on a rising value limits a collection to 500 writes a second, and one on
# the body only costs storage. An empty index_config leaves composite indexes alone.
resource "google_firestore_field" "exempt" {
  for_each = {
    for pair in setproduct(local.collections, local.schema.exemptFields) :
    join("/", pair) => { collection = pair[0], field = pair[1] }
  }

  project    = var.project
  database   = google_firestore_database.store[0].name
  collection = each.value.collection
  field      = each.value.field

  index_config {}
}
