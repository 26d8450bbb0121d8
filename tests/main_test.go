// Package tests runs the real binary against a Temporal dev server, Pub/Sub, a
// store and a Slack stand-in.
package tests

import (
	"flag"
	"testing"

	"github.com/nodefall/nodefall/internal/dev/testbed"
)

var (
	sharedTemporal    = testbed.Share(testbed.StartTemporal)
	firestoreEmulator = testbed.Share(testbed.StartFirestoreEmulator)
	pubSubEmulator    = testbed.Share(testbed.StartPubSubEmulator)
)

func TestMain(m *testing.M) {
	defer sharedTemporal.Stop()
	defer firestoreEmulator.Stop()
	defer pubSubEmulator.Stop()
	// These tests mostly wait, so more can run at once than there are cores. The command line still overrides it.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}
