package config

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/cli/report"
)

var currencyLabel = regexp.MustCompile(`^[\p{L}\p{Sc}]{0,8}$`)

// Prices let a report say what Spot saved.
type Prices struct {
	Currency     string  `mapstructure:"currency"`
	MachineTypes []Price `mapstructure:"machine-types"`
}

// Price is what an hour of one machine type costs, in the zones that Zone matches or in all.
type Price struct {
	Name     string   `mapstructure:"name"`
	Zone     string   `mapstructure:"zone"`
	Spot     *float64 `mapstructure:"spot"`
	Standard *float64 `mapstructure:"standard"`
}

func (p Prices) forReport() report.Prices {
	prices := report.Prices{Currency: p.Currency}
	for _, price := range p.MachineTypes {
		prices.MachineTypes = append(prices.MachineTypes, report.Price{Name: price.Name, Zone: price.Zone, Spot: *price.Spot, Standard: *price.Standard})
	}
	return prices
}

func (p *problems) prices(s Prices) {
	p.require(currencyLabel.MatchString(s.Currency), "prices.currency is %q: use a short label, such as USD or €", s.Currency)
	for i, price := range s.MachineTypes {
		name := fmt.Sprintf("prices.machine-types[%d]", i)
		p.price(name, price)
		hides := func(earlier Price) bool {
			return earlier.Name == price.Name && (earlier.Zone == "" || earlier.Zone == price.Zone)
		}
		p.require(!slices.ContainsFunc(s.MachineTypes[:i], hides), "%s never applies, since an earlier price of %s does: the first match wins", name, price.Name)
	}
}

func (p *problems) price(name string, price Price) {
	p.require(price.Name != "" && !strings.ContainsAny(price.Name, "* "), "%s.name is %q: use one machine type, such as n2-standard-4 or m5.large", name, price.Name)
	_, err := path.Match(price.Zone, "")
	p.require(err == nil, "%s.zone is %q: use a zone, or a pattern such as us-east1-*", name, price.Zone)
	if !isPrice(price.Spot) || !isPrice(price.Standard) {
		p.require(false, "%s needs spot and standard, each the price of an hour, such as 0.19", name)
		return
	}
	p.require(*price.Spot <= *price.Standard, "%s has a spot price above its standard one: are they swapped?", name)
}

func isPrice(value *float64) bool { return value != nil && *value > 0 && !math.IsInf(*value, 0) }
