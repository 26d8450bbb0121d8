package jsonstream

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTextIsThatOfTheWholeObject(t *testing.T) {
	type item = map[string][]string
	for _, items := range [][]item{{}, {{}}, {{"a": {"<b>", "c"}}, {"d": nil}}} {
		var want, got strings.Builder
		require.NoError(t, NewEncoder(&want).Encode(map[string][]item{"list": items, "whole": items}))
		object := NewObject(&got)
		List(object, "list", func(add func(item) error) error {
			for _, i := range items {
				require.NoError(t, add(i))
			}
			return nil
		})
		object.Field("whole", items)
		require.NoError(t, object.Close())
		assert.Equal(t, want.String(), got.String())
	}
}

func TestAFailureLeavesNoValidJSON(t *testing.T) {
	for _, items := range []int{0, bufferBytes} {
		var got strings.Builder
		object := NewObject(&got)
		List(object, "list", func(add func(int) error) error {
			for i := range items {
				require.NoError(t, add(i))
			}
			return assert.AnError
		})
		object.Field("more", 1)
		require.ErrorIs(t, object.Close(), assert.AnError)
		assert.False(t, json.Valid([]byte(got.String())))
		assert.Equal(t, items == 0, got.Len() == 0)
	}
}
