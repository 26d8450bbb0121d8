package config_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/report"
)

func TestTheManualsPricesLoad(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/report.md")
	require.NoError(t, err)
	settings, err := load(t, regexp.MustCompile("(?s)prices:\n[^`]*").FindString(string(manual)))
	require.NoError(t, err)
	assert.Equal(t, report.Prices{Currency: "USD", MachineTypes: []report.Price{
		{Name: "n2-standard-4", Zone: "us-east1-*", Spot: 0.04, Standard: 0.19}, {Name: "n2-standard-4", Spot: 0.06, Standard: 0.25},
	}}, settings.ReportOptions().Prices)
}

func TestAMachineTypeKeepsItsDotsAndCapitals(t *testing.T) {
	settings, err := load(t, `prices: {currency: €, machine-types: [{name: m5.large, spot: "0.03", standard: 1}, {name: Standard_D4s_v5, spot: 1e-2, standard: .2}]}`)
	require.NoError(t, err)
	assert.Equal(t, []report.Price{{Name: "m5.large", Spot: 0.03, Standard: 1}, {Name: "Standard_D4s_v5", Spot: 0.01, Standard: 0.2}}, settings.ReportOptions().Prices.MachineTypes)
}

func TestAMistakeInAPriceIsNamed(t *testing.T) {
	for list, want := range map[string]string{
		"{name: a, spot: 1}":                         "needs spot and standard",
		"{name: a, spot: -1, standard: 2}":           "needs spot and standard",
		"{name: a, spot: .nan, standard: 2}":         "needs spot and standard",
		"{name: a, spot: 2, standard: 1}":            "are they swapped",
		"{name: a, spot: $1, standard: 2}":           "machine-types[0].spot",
		"{name: a, spot: 0,04, standard: 2}":         "unknown key",
		"{name: n2-*, spot: 1, standard: 2}":         "use one machine type",
		"{name: a, spot: 1, on-demand: 2}":           "unknown key",
		`{name: a, zone: "[", spot: 1, standard: 2}`: "use a zone",

		"{name: a, spot: 1, standard: 2}, {name: a, zone: b, spot: 1, standard: 3}": "[1] never applies",
	} {
		_, err := load(t, "prices: {machine-types: ["+list+"]}")
		assert.ErrorContains(t, err, want, list)
	}
}
