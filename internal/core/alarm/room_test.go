package alarm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
)

func TestGroupsThatKnowTooMuchForOneRecordAreEachToldOnce(t *testing.T) {
	s := alarm.Situation{Now: origin}
	fall := func(group string, services int) {
		for range services {
			subject := alarm.Subject{Service: fmt.Sprint(strings.Repeat("x", 300), len(s.Outages)), Kind: "Deployment"}
			s.Outages = append(s.Outages, alarm.Status{Subject: subject, Group: group, From: s.Now, Outage: dip.Down, Sure: true})
		}
	}
	notified := func() (groups []string) {
		for {
			decision := alarm.Policy{}.Decide(s)
			require.Less(t, bulk.Of(decision.Told)+bulk.Of(decision.ToldAfter), bulk.Record)
			if decision.Notify == nil {
				s.Now = s.Now.Add(time.Hour)
				return groups
			}
			s.Told, groups = decision.ToldAfter, append(groups, decision.Notify.Groups...)
			require.Less(t, len(groups), 10)
		}
	}
	fall("a", 900)
	fall("b", 900)
	fall("small", 1)
	assert.Equal(t, []string{"a", "b", "small"}, notified())
	assert.Empty(t, notified())

	fall("small", 1)
	fall("new", 900)
	assert.Equal(t, []string{"new", "small"}, notified())
	assert.Empty(t, notified())

	for i := range s.Outages {
		s.Outages[i].To = s.Now
	}
	assert.Equal(t, []string{"a", "b", "new", "small"}, notified(), "the all-clear")
}
