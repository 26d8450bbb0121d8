package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// The first collection is at 4 MB for each 100 percent, so this puts it at 192 MB.
	firstGCPercent = 4800
	laterGCPercent = 200
)

// collectRarely is for a replay. Most of what that allocates stays alive, so frequent collections find little.
func collectRarely() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterGCPercent)
}
