package message

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
)

func TestEveryLanguageHasEveryPhrase(t *testing.T) {
	assertSamePhrases(t, "phrasebook", reflect.ValueOf(english), reflect.ValueOf(korean))
}

func assertSamePhrases(t *testing.T, path string, a, b reflect.Value) {
	assert.False(t, a.IsZero() || b.IsZero(), path)
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			assertSamePhrases(t, path+"."+a.Type().Field(i).Name, a.Field(i), b.Field(i))
		}
	case reflect.Map:
		assert.ElementsMatch(t, keysOf(a), keysOf(b), path)
	default:
	}
}

func keysOf(m reflect.Value) (keys []string) {
	for _, key := range m.MapKeys() {
		keys = append(keys, fmt.Sprint(key))
	}
	return keys
}

func TestTheTimelineGetsTheMessagesWords(t *testing.T) {
	for _, obstacle := range fact.Obstacles {
		assert.NotEqual(t, string(obstacle), ObstacleWords(obstacle))
	}
	assert.Equal(t, "no room", SchedulingCauseWords(fact.NoRoom))
	assert.Equal(t, "Spot preemption", CauseWords(fact.SpotPreemption))
	assert.Equal(t, "the feed has stalled", DoubtWords(dip.FeedStalled))
	assert.Equal(t, "from-a-newer-release", CauseWords("from-a-newer-release"))
}
