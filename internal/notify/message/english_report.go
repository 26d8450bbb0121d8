package message

var englishReport = reportPhrases{
	clusters: plural("cluster"), outages: plural("outage"), services: plural("service"),
	atLeast: "at least %s", maybe: "maybe %s",

	title:         "Report",
	titleFor:      "Report for %s",
	noOutages:     "no outages",
	noneSeen:      "no outage seen, but counts may be short",
	outagesIn:     "%s in %s",
	atZero:        "%s with no Pod ready",
	before:        "The window before: %s",
	nothingBefore: "There are no figures for the window before.",

	servicesTitle: "Hit hardest",
	changesTitle:  "What to change",
	change:        func(c ReportChange) string { return c.Title },
	share:         "%d of its %s",
	onlyOutage:    "its only outage",
	had:           "%s",

	nodesLost:       "Nodes lost: %s, %s",
	forced:          "%s forced",
	voluntary:       "%s voluntary",
	noForcedSeen:    "no forced loss seen",
	noVoluntarySeen: "no voluntary loss seen",
	saved:           "Spot saved %s",
	hotspot:         "%s %s lost %s Nodes for each 1,000 Spot Node-hours, and the others %s",
	dimensions:      map[string]string{"zone": "Zone", "pool": "Pool", "machine-type": "Machine type"},

	mayBeShort:    "nodefall did not see all of this window, so the counts may be wrong. The whole report says why.",
	whole:         "The whole report: %s",
	ofAllClusters: "The whole report, with the other channels' clusters too: %s",
}
