package document

// The ways in which nodefall finds documents.
var (
	PodsByNode            = Index{Pods, Node, true}
	PodsByWorkload        = Index{Pods, Workload, true}
	PodsByApp             = Index{Pods, App, true}
	PodsByCluster         = Index{Pods, Scope, true}
	PodsByName            = Index{Pods, Name, false}
	UIDlessEventsByName   = Index{UIDlessEvents, Name, false}
	UIDlessEventsByNode   = Index{UIDlessEvents, Node, false}
	NodesByName           = Index{Nodes, Name, false}
	NodesByCluster        = Index{Nodes, Scope, true}
	AllFeeds              = Index{Feeds, Scope, false}
	SkippedRoutes         = Index{Routes, Scope, true}
	EpisodesSince         = Index{Episodes, Scope, true}
	EpisodesByName        = Index{Episodes, Name, false}
	LossesOf              = Index{Losses, Scope, false}
	OutboxToSend          = Index{Outbox, Scope, false}
	OutboxByIncident      = Index{Outbox, Name, false}
	DipsByCluster         = Index{Dips, Scope, true}
	DipsByFamily          = Index{Dips, Workload, true}
	OutagesByCluster      = Index{Dips, App, true}
	OutagesByIncident     = Index{Dips, Name, false}
	IncidentsSince        = Index{Incidents, Scope, true}
	IncidentsByName       = Index{Incidents, Name, false}
	PagesSince            = Index{Pages, Scope, true}
	UnfinishedPages       = Index{Pages, App, false}
	AllWaitingVMs         = Index{WaitingVMs, Scope, false}
	WaitingVMsByName      = Index{WaitingVMs, Name, false}
	FollowedFamiliesSince = Index{FollowedFamilies, Scope, true}
)

// Indexes lists every query that the store makes. Databases refuse any other,
// because Firestore's emulator would not notice that it lacks an index.
var Indexes = []Index{
	PodsByNode, PodsByWorkload, PodsByApp, PodsByCluster, PodsByName, UIDlessEventsByName, UIDlessEventsByNode,
	NodesByName, NodesByCluster, AllFeeds, SkippedRoutes, EpisodesSince, EpisodesByName, LossesOf, OutboxToSend,
	OutboxByIncident, DipsByCluster, DipsByFamily, OutagesByCluster, OutagesByIncident, IncidentsSince, IncidentsByName, FollowedFamiliesSince,
	PagesSince, UnfinishedPages, AllWaitingVMs, WaitingVMsByName,
}

func (i Index) String() string { return string(i.Collection) + " by " + i.Field.String() }
