package activities

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/nodefall/nodefall/internal/ingest/measure"
)

func TestAReadingThatFindsAllTurnsTakenIsPutOffAndLosesNothing(t *testing.T) {
	a := &Activities{Meter: &measure.Meter{}}
	a.readings.Store(readingsAtOnce)
	since := time.Date(2026, 3, 3, 2, 10, 0, 0, time.UTC)
	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	env.RegisterActivity(a)
	encoded, err := env.ExecuteActivity(a.ReadSignals, SignalsInput{Since: since})
	require.NoError(t, err)
	var result measure.Result
	require.NoError(t, encoded.Get(&result))
	assert.Equal(t, measure.Result{Waiting: 1, Since: since}, result)
	assert.EqualValues(t, readingsAtOnce, a.readings.Load())
}
