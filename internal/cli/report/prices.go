package report

import (
	"cmp"
	"path"

	"github.com/nodefall/nodefall/internal/core/fleet"
)

// Prices come from the settings. None is built in.
type Prices struct {
	// Currency is only a label, and may be empty.
	Currency string
	// MachineTypes are tried in order, and the first that matches applies.
	MachineTypes []Price
}

// Price is what an hour of one machine type costs.
type Price struct {
	Name string
	// Zone is a name or a pattern such as us-east1-*. It is empty for every zone.
	Zone           string
	Spot, Standard float64
}

func (p Prices) of(group fleet.Group) (Price, bool) {
	for _, price := range p.MachineTypes {
		inZone, _ := path.Match(cmp.Or(price.Zone, "*"), group.Zone) // Settings are checked when they are loaded.
		if inZone && price.Name == group.MachineType {
			return price, true
		}
	}
	return Price{}, false
}

// addSaving takes the hours of one group of Spot Nodes.
func (p Prices) addSaving(f *Figures, group fleet.Group, hours float64) {
	price, known := p.of(group)
	if !known {
		f.UnpricedSpotNodeHours += hours
		return
	}
	f.Saved = cmp.Or(f.Saved, new(0.0))
	*f.Saved += hours * (price.Standard - price.Spot)
}
