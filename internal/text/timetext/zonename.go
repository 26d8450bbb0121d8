package timetext

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// IANAName is a name by which another machine finds the same zone. An offset of part of an hour has none.
func IANAName(zone *time.Location) (name string, ok bool) {
	name = zone.String()
	if name == "Local" {
		name, _ = filepath.EvalSymlinks("/etc/localtime")
	}
	if _, inTable, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = inTable
	}
	if _, err := time.LoadLocation(name); err == nil && name != "" {
		return name, true
	}
	return fixedZoneName(zone)
}

// fixedZoneName names a zone whose clocks no longer change.
func fixedZoneName(zone *time.Location) (name string, ok bool) {
	now := time.Now().In(zone)
	_, seconds := now.Zone()
	_, nextChange := now.ZoneBounds()
	switch {
	case !nextChange.IsZero() || seconds%3600 != 0:
		return "", false
	case seconds == 0:
		return "UTC", true
	}
	return fmt.Sprintf("Etc/GMT%+d", -seconds/3600), true // These names have the opposite sign.
}
