package check_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/manifest"
)

// BenchmarkCheck5000Objects reads, checks and prints copies of both examples, all in one namespace.
func BenchmarkCheck5000Objects(b *testing.B) {
	read := func(path string) string {
		text, err := os.ReadFile("../../examples/" + path)
		require.NoError(b, err)
		return string(text) + "---\n"
	}
	services, nodePool := read("sound/checkout.yaml")+strings.ReplaceAll(read("broken/checkout.yaml"), "checkout", "checkout-old"), read("sound/nodepool.yaml")
	var text strings.Builder
	for i := range 454 {
		text.WriteString(strings.ReplaceAll(services, "checkout", fmt.Sprint("app", i)))
	}
	for i := range 6 {
		text.WriteString(strings.Replace(nodePool, "name: default", fmt.Sprint("name: pool", i), 1))
	}
	require.Equal(b, 5000, strings.Count(text.String(), "\nkind: "))

	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		set, err := manifest.Read([]string{"-"}, strings.NewReader(text.String()), "")
		require.NoError(b, err)
		report := check.Run(set, check.Options{GKENotice: 15 * time.Second})
		require.Len(b, report.Survival, 2*454)
		require.NoError(b, report.WriteText(io.Discard))
	}
	require.Less(b, b.Elapsed()/time.Duration(b.N), 2*time.Second)
}
