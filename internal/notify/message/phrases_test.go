package message

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryLanguageHasEveryPhrase(t *testing.T) {
	for _, book := range []phrasebook{english, korean} {
		for field, value := range reflect.ValueOf(book).Fields() {
			assert.False(t, value.IsZero(), field.Name)
		}
		assert.ElementsMatch(t, slices.Collect(maps.Keys(english.causes)), slices.Collect(maps.Keys(book.causes)))
		assert.ElementsMatch(t, slices.Collect(maps.Keys(english.coverageGaps)), slices.Collect(maps.Keys(book.coverageGaps)))
	}
}
