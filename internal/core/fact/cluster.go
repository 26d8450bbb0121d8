package fact

import (
	"fmt"
	"slices"
	"strings"
)

// Absent stands for a part of a cluster's identity that its source lacks.
const Absent = "-"

// Cluster identifies a cluster. Its text form is project/location/name.
type Cluster struct {
	Project  string
	Location string
	Name     string
}

// UnknownCluster holds the project's GKE VMs that matched no cluster.
func UnknownCluster(project string) Cluster {
	return Cluster{Project: project, Location: Absent, Name: "unknown"}
}

// IsUnknown reports whether c is some project's UnknownCluster.
func (c Cluster) IsUnknown() bool { return c == UnknownCluster(c.Project) }

// ParseCluster reads NAME or PROJECT/LOCATION/NAME.
func ParseCluster(s string) (Cluster, error) {
	parts := strings.Split(s, "/")
	if len(parts) == 1 {
		parts = []string{Absent, Absent, s}
	}
	if len(parts) == 3 {
		c := Cluster{Project: parts[0], Location: parts[1], Name: parts[2]}
		if c.valid() && isText(c.Project) && isText(c.Location) && isText(c.Name) {
			return c, nil
		}
	}
	return Cluster{}, fmt.Errorf("cluster %q is neither NAME nor PROJECT/LOCATION/NAME", s)
}

// valid reports whether c's text form can be split into its parts again.
func (c Cluster) valid() bool {
	return !slices.ContainsFunc([]string{c.Project, c.Location, c.Name}, func(part string) bool { return part == "" || strings.Contains(part, "/") })
}

func (c Cluster) String() string { return c.Project + "/" + c.Location + "/" + c.Name }

// Matches reports whether c and other may be one cluster: an absent part matches any.
func (c Cluster) Matches(other Cluster) bool {
	same := func(a, b string) bool { return a == b || a == Absent || b == Absent }
	return same(c.Project, other.Project) && same(c.Location, other.Location) && same(c.Name, other.Name)
}

// MarshalText implements encoding.TextMarshaler. The zero value is the empty text.
func (c Cluster) MarshalText() ([]byte, error) {
	if c == (Cluster{}) {
		return nil, nil
	}
	return []byte(c.String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cluster) UnmarshalText(text []byte) (err error) {
	*c = Cluster{}
	if len(text) > 0 {
		*c, err = ParseCluster(string(text))
	}
	return err
}
