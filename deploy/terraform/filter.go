// Package terraform gives the binary the sink filter that this Terraform module uses.
package terraform

import _ "embed"

// SinkFilter selects the Cloud Logging entries that nodefall reads.
//
//go:embed sink-filter.txt
var SinkFilter string
