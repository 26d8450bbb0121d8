package message

import (
	"cmp"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// ObstacleWords is an English phrase that can follow "held up by".
func ObstacleWords(obstacle fact.Obstacle) string { return wordsFor(english.obstacles, obstacle) }

// SchedulingCauseWords is an English phrase that can follow "the scheduler reported".
func SchedulingCauseWords(cause fact.SchedulingCause) string {
	return wordsFor(english.schedulingCauses, cause)
}

// CauseWords names the cause of a loss in English, starting with a capital.
func CauseWords(cause fact.Cause) string { return wordsFor(english.causes, cause) }

// DoubtWords is an English clause that can follow "counts are incomplete:".
func DoubtWords(doubt projection.CoverageGap) string { return wordsFor(english.doubts, doubt) }

func listWords[Key ~string](words map[Key]string, keys []Key) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = wordsFor(words, key)
	}
	return strings.Join(parts, ", ")
}

// wordsFor falls back on the value itself, which a newer release may have stored.
func wordsFor[Key ~string](words map[Key]string, key Key) string {
	return cmp.Or(words[key], string(key))
}
