package message_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
)

func about(reason alarm.Reason, services ...string) alarm.Notification {
	return alarm.Notification{Reason: reason, Services: services}
}

func TestAReplySpeaksOfItsOwnServicesOnly(t *testing.T) {
	for reason, label := range map[alarm.Reason]string{
		alarm.Affected: "Outage", alarm.FellAgain: "Out again", alarm.GotWorse: "Got worse", alarm.Reminder: "Still out",
	} {
		n := about(reason, "shop/web")
		n.Groups = []string{"S1"}
		c := plain.Reply(openIncident(), n)
		assert.Equal(t, "<!subteam^S1> "+label+" · prod: shop/web is degraded, 2 of 6 ready", c.Text)
		assert.Contains(t, c.Blocks[0].Text, "<!subteam^S1>")
		assert.Contains(t, transcript(c), "nodefall incidents ")
		assert.NotContains(t, transcript(c), "payments")
	}
}

func TestAReplyCountsTheServicesThatItWasNotGiven(t *testing.T) {
	n := about(alarm.Affected, "payments/api", "shop/web")
	n.ServicesOmitted = 70
	c := plain.Reply(openIncident(), n)
	assert.Equal(t, "Outage · prod: payments/api is down, 0 of 2 ready; 71 more services are out", c.Text)
	assert.Contains(t, c.Blocks[0].Text, "• and 70 more services")
}

func TestAnAllClearSaysWhetherTheIncidentGoesOn(t *testing.T) {
	const isBack, isOver = "prod: shop/web is back, 2 of 2 ready", "No service in this incident is still out."
	web, n := recovered(down("shop/web", 2), 100), about(alarm.AllClear, "shop/web")
	assert.Equal(t, isBack, plain.Reply(newsOf(web), n).Text)
	assert.Contains(t, transcript(plain.Reply(newsOf(web), n)), isOver)

	for suffix, other := range map[string]dip.Dip{"is still out": stuck(), "may still be out": stalled(stuck())} {
		c := plain.Reply(newsOf(web, other), n)
		assert.Equal(t, isBack+"; 1 other service "+suffix, c.Text)
		assert.NotContains(t, transcript(c), isOver)
	}

	elsewhere := newsOf(web)
	elsewhere.Incident.End = time.Time{}
	assert.Equal(t, isBack+"; the incident goes on for other services", plain.Reply(elsewhere, n).Text)
	assert.Contains(t, plain.IncidentText(elsewhere), "reported in other channels")
}

func TestAnOutageThatMovedIsNoFalseAlarm(t *testing.T) {
	n := about(alarm.FalseAlarm, "payments/api")
	assert.Equal(t, "False alarm · prod: payments/api had no outage", plain.Reply(newsOf(), n).Text)

	merged := newsOf()
	merged.Incident.MergedInto = "incident/other"
	assert.Contains(t, plain.Reply(merged, n).Text, "prod: merged into incident")

	rerouted := newsOf(stuck())
	rerouted.Outages = nil
	assert.Equal(t, "prod: no outage of payments/api is left in this channel", plain.Reply(rerouted, n).Text)
}

func TestAReplyThatWasOvertakenClaimsNothingUntrue(t *testing.T) {
	news := newsOf(recovered(stuck(), 100))
	assert.Equal(t, "prod: payments/api is back, 2 of 2 ready", plain.Reply(news, about(alarm.Reminder, "payments/api")).Text)
	assert.Equal(t, "Outage · prod: shop/web", plain.Reply(news, about(alarm.Affected, "shop/web")).Text)
}
