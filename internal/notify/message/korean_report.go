package message

import "cmp"

var koreanChanges = map[string]string{
	"single-replica":      "레플리카를 2개 이상 두기",
	"shared-node":         "레플리카를 여러 노드에 분산하기",
	"all-on-spot":         "최소한의 레플리카를 일반 노드에 두기",
	"drained-together":    "드레인 속도 늦추기",
	"lost-together":       "레플리카를 여러 영역과 머신 유형에 분산하기",
	"old-pod-terminating": "이전 파드가 더 빨리 종료되게 하기",
	"refused":             "파드 생성을 막는 쿼터나 어드미션 고치기",
	"unschedulable":       "대체 파드가 배치될 자리 확보하기",
	"image-pull":          "이미지 풀 실패 해결하기",
	"config":              "컨테이너 설정 오류 고치기",
	"crash-loop":          "대체 파드의 크래시 루프 해결하기",
	"not-ready":           "대체 파드가 더 빨리 준비되게 하기",
}

var koreanReport = reportPhrases{
	clusters: counted("클러스터"), outages: numbered("%d건"), services: counted("서비스"),
	atLeast: "최소 %s", maybe: "추정 %s",

	title:         "보고서",
	titleFor:      "%s 보고서",
	noOutages:     "장애 없음",
	noneSeen:      "확인된 장애 없음(집계 불완전)",
	outagesIn:     "%[2]s에서 장애 %[1]s",
	atZero:        "준비된 파드가 없던 시간 %s",
	before:        "직전 기간: %s",
	nothingBefore: "비교할 직전 기간의 기록이 없습니다.",

	servicesTitle: "장애가 가장 컸던 서비스",
	changesTitle:  "개선할 점",
	change:        func(c ReportChange) string { return cmp.Or(koreanChanges[c.Kind], c.Title) },
	share:         "장애 %[2]s 중 %[1]d건",
	onlyOutage:    "장애 1건",
	had:           "장애 %s",

	nodesLost:       "노드 손실: %s, %s",
	forced:          "강제 %s개",
	voluntary:       "자발적 %s개",
	noForcedSeen:    "확인된 강제 손실 없음",
	noVoluntarySeen: "확인된 자발적 손실 없음",
	saved:           "Spot 절감액 %s",
	hotspot:         "%s %s: Spot 노드 1,000시간당 %s개 손실(나머지는 %s개)",
	dimensions:      map[string]string{"zone": "영역", "pool": "노드 풀", "machine-type": "머신 유형"},

	mayBeShort:    "이 기간을 모두 파악하지는 못해 집계가 정확하지 않을 수 있습니다. 이유는 전체 보고서에서 확인하세요.",
	whole:         "전체 보고서: %s",
	ofAllClusters: "전체 보고서(다른 채널의 클러스터 포함): %s",
}
