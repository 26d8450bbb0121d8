package incident_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
)

const quiet = 10 * time.Minute

var origin = time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)

// outage takes minutes. It lasts if to is 0.
func outage(service string, from, to time.Duration, in string) dip.Dip {
	d := dip.Dip{Project: "-", Location: "-", Cluster: "prod", Namespace: "shop", Service: service, Outage: dip.Down, From: origin.Add(from * time.Minute)}
	if to > 0 {
		d.To = origin.Add(to * time.Minute)
	}
	d.Tracking.Incident = in
	return d
}

func TestAnIncidentThatNeverEndsTakesNoOutagesAfterADay(t *testing.T) {
	groups := incident.Regroup([]dip.Dip{outage("stuck", 0, 0, ""), outage("a", 1439, 1441, ""), outage("b", 1440, 1441, "")}, nil, quiet)
	require.Len(t, groups, 2)
	assert.Equal(t, []string{"shop/a", "shop/stuck"}, groups[0].Services)
	assert.Zero(t, groups[0].End)
	cluster, ok := incident.ClusterOf(groups[1].ID)
	assert.True(t, ok)
	assert.Equal(t, fact.Cluster{Project: "-", Location: "-", Name: "prod"}, cluster)
}

func TestAnIncidentKeepsItsIDWhenAnEarlierOutageJoins(t *testing.T) {
	first := incident.Regroup([]dip.Dip{outage("a", 5, 0, "")}, nil, quiet)[0].Incident
	groups := incident.Regroup([]dip.Dip{outage("a", 5, 0, first.ID), outage("b", 0, 1, "")}, []incident.Incident{first}, quiet)
	require.Len(t, groups, 1)
	assert.Equal(t, first.ID, groups[0].ID)
	assert.Equal(t, origin, groups[0].Start)
}

func TestAnIncidentThatFallsApartStaysWithWhatIsGoingOn(t *testing.T) {
	whole := incident.Regroup([]dip.Dip{outage("a", 0, 0, ""), outage("b", 30, 0, "")}, nil, quiet)[0].Incident
	groups := incident.Regroup([]dip.Dip{outage("a", 0, 1, whole.ID), outage("b", 30, 0, whole.ID)}, []incident.Incident{whole}, quiet)
	require.Len(t, groups, 2)
	assert.Equal(t, whole.ID, groups[1].ID)
	assert.NotEqual(t, whole.ID, groups[0].ID)
	assert.Equal(t, []string{whole.ID}, groups[0].Related)
}

func TestAnOutageSoonAfterAFalseAlarmUsesItsMessage(t *testing.T) {
	first := incident.Regroup([]dip.Dip{outage("a", 0, 0, "")}, nil, quiet)[0].Incident
	withdrawn := incident.Regroup(nil, []incident.Incident{first}, quiet)[0].Incident
	assert.True(t, withdrawn.Withdrawn())
	groups := incident.Regroup([]dip.Dip{outage("b", 3, 0, "")}, []incident.Incident{withdrawn}, quiet)
	require.Len(t, groups, 1)
	assert.Equal(t, first.ID, groups[0].ID)
}
