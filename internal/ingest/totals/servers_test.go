//go:build slow

package totals_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

func TestTotalsAreKeptOnFirestore(t *testing.T) {
	t.Setenv("FIRESTORE_EMULATOR_HOST", testbed.FirestoreEmulator(t))
	options := config.Defaults().StoreOptions()
	options.Project = "totals"
	checkTotalsAreKept(t, options)
}

func TestTotalsAreKeptOnPostgres(t *testing.T) {
	options := config.Defaults().StoreOptions()
	require.NoError(t, options.Address.UnmarshalText([]byte(testbed.Postgres(t).NewDatabase(t))))
	checkTotalsAreKept(t, options)
}

func checkTotalsAreKept(t *testing.T, options store.Options) {
	s := newSceneOn(t, options)
	s.playOneDay()
	assert.Equal(t, oneDay(), s.usage(firstDay), "from the Node records")

	s.update()
	s.reach(60 * day)
	assert.Equal(t, oneDay(), s.usage(firstDay), "from the total")
	assert.Zero(t, s.db.reads[document.Nodes])
}
