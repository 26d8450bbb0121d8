package message

import (
	"fmt"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

func counted(noun string) func(int) string {
	return func(n int) string { return fmt.Sprintf("%s %d개", noun, n) }
}

func numbered(format string) func(int) string {
	return func(n int) string { return fmt.Sprintf(format, n) }
}

var koreanFixes = map[advice.Name]string{
	advice.AllOnSpot:     "같은 파드 레이블을 쓰는 Deployment를 하나 더 두어, 최소한의 레플리카를 일반 노드에 유지하세요.",
	advice.SingleReplica: "레플리카를 2개 이상 두거나 오토스케일러의 최솟값을 2로 올리세요.",
	advice.SharedNode:    "kubernetes.io/hostname 기준의 필수 파드 안티어피니티를 추가하거나, maxSkew: 1과 minDomains: 2로 DoNotSchedule 분산 제약을 설정하세요.",
}

// Many particles depend on the sound before them, so none of those follows a name.
var korean = phrasebook{
	nodes: counted("노드"), pods: counted("파드"),
	moreNodes: counted("노드"), morePods: counted("사용자 파드"), moreWorkloads: counted("워크로드"),
	moreServices: counted("서비스"), moreIncidents: numbered("인시던트 %d건"), moreLosses: numbered("%d회"),
	span: spanIn("시간", "분", "초"),

	ready: countPhrases{
		count:        "파드 %[2]d개 중 %[1]d개 준비됨",
		now:          "현재 %[2]d개 중 %[1]d개 준비됨",
		fellTo:       "준비된 파드 %d개까지 감소(목표 %d개)",
		fellFrom:     "준비된 파드 %d개에서 %d개까지 감소(목표 %d개)",
		stayedAt:     "%[2]d개 중 %[1]d개 준비 상태 유지",
		atZero:       "%s 동안 준비된 파드 없음",
		back:         "%s 복구됨",
		partlyBack:   "%s 일부만 복구됨",
		standardLeft: "일반 노드의 파드 %[2]d개 중 %[1]d개 유지",
		noneBefore:   "손실 전에도 준비된 파드 없음",
		notYet:       "아직 복구되지 않음",
	},
	placed: countPhrases{
		count:        "파드 %[2]d개 중 %[1]d개 배치됨",
		now:          "현재 %[2]d개 중 %[1]d개 배치됨",
		fellTo:       "배치된 파드 %d개까지 감소(목표 %d개)",
		fellFrom:     "배치된 파드 %d개에서 %d개까지 감소(목표 %d개)",
		stayedAt:     "%[2]d개 중 %[1]d개 배치 상태 유지",
		atZero:       "%s 동안 배치된 파드 없음",
		back:         "%s 대체 파드 배치됨",
		partlyBack:   "%s 대체 파드 일부만 배치됨",
		standardLeft: "일반 노드의 파드 %[2]d개 중 %[1]d개 배치 상태 유지",
		noneBefore:   "손실 전에도 배치된 파드 없음",
		notYet:       "아직 재배치되지 않음",
	},
	incident: koreanIncident, signals: koreanSignals,
	response: koreanResponse, report: koreanReport,

	atLeast:          "%s 이상",
	lost:             "%s %s 손실",
	losing:           "%s %s 축출 중",
	lostBare:         "단독 파드 %s 손실",
	withReplacements: "(대체 파드 포함)",
	noVerdict:        "서비스 영향은 확인 중",
	stillDraining:    "%d개 축출 대기",
	scheduled:        "대체 파드는 배치됨",
	rescheduled:      "대체 파드 배치됨(레디니스 확인 불가)",
	mayHaveRestarted: "같은 노드에서 다시 시작됐을 수 있음(레디니스 확인 불가)",
	overdue:          "복구 지연",
	noLongerWanted:   "이후 제거됨(목표 파드 0개)",
	backAfter:        "%s 만에 복구",
	backWithin:       "%s 이내에 복구",

	sharedNode: "%s의 손실된 레플리카가 한 노드에 몰려 있었습니다: %s",
	fix:        func(name advice.Name) string { return koreanFixes[name] },

	nodesLost:   "%s 손실",
	calledOff:   "%s의 드레인이 취소됨",
	podsHit:     "%s 영향",
	soFar:       "현재까지 %s",
	noPods:      "영향받은 파드 없음",
	podsPending: "파드 확인 중",
	podsUnknown: "파드 확인 불가",
	split:       "사용자 %d, 시스템 %d",
	splitKnown:  "확인된 사용자 %d, 시스템 %d",
	pool:        "노드 풀 %s",
	causes: map[fact.Cause]string{
		fact.SpotPreemption: "스팟 선점", fact.HostError: "호스트 오류", fact.Consolidation: "노드 통합",
		fact.Empty: "빈 노드 정리", fact.Drift: "드리프트", fact.Expiry: "수명 만료", fact.Unhealthy: "비정상 노드",
		fact.ScaleDown: "오토스케일러 축소", fact.Upgrade: "업그레이드", fact.Manual: "수동 제거", fact.UnknownCause: "원인 불명",
	},
	inferred: "(추정)",
	impacts: map[episode.Impact]string{
		episode.Pending: "파드 목록 확인 중", episode.Provisional: "파드 목록 잠정",
		episode.Settled: "파드 목록 확정", episode.Unknown: "영향 확인 불가",
	},
	pending:     "%s의 정보를 기다리고 있습니다. 영향받은 파드가 더 있을 수 있습니다.",
	provisional: "이 노드들의 정보가 더 들어오면 수치가 바뀔 수 있습니다.",
	coverageGaps: map[projection.CoverageGap]string{
		projection.NotBootstrapped: "%s는 로그 수집 전부터 있던 노드라 빠진 파드가 있을 수 있습니다. nodefall bootstrap을 실행하세요.",
		projection.FeedGap:         "로그 수집에 공백이 있어 %s에서 빠진 파드가 있을 수 있습니다. nodefall bootstrap을 다시 실행하세요.",
		projection.NoBodies:        "로그에 파드 호출의 본문이 없어 %s에서 빠진 파드가 있을 수 있습니다. pods와 그 하위 리소스를 RequestResponse 수준으로 기록하고, 항목을 빠짐없이 내보내세요.",
		projection.NoPodCalls:      "로그에 파드 호출이 전혀 없어 %s에서 빠진 파드가 있을 수 있습니다. 감사 정책과 필터에 파드 호출이 포함되는지 확인하세요.",
		projection.LogsEndEarly:    "로그가 스냅샷보다 먼저 끝나 %s에서 빠진 파드가 있을 수 있습니다.",
		projection.LostBeforeLogs:  "로그가 시작될 때 이미 종료 중이던 %s에서 빠진 파드가 있을 수 있습니다.",
		projection.UnseenDelete:    "삭제 기록이 온전하지 않은 파드가 있어 %s에서 빠진 파드가 있을 수 있습니다.",
		episode.NotWatching:        "클러스터를 감시하지 않는 동안 손실된 %s에서 빠진 파드가 있을 수 있습니다.",
		episode.NoCluster:          "%s가 어느 클러스터에 속하는지 알 수 없어 파드를 확인할 수 없습니다.",
		episode.Expired:            "%s의 파드 기록은 보관 기간이 지났습니다.",
		projection.Unreadable:      "저장된 기록을 읽을 수 없어 %s에서 빠진 파드가 있을 수 있습니다. nodefall doctor를 실행하세요.",
	},
	caveats: map[episode.Caveat]string{
		episode.NoStatusPatches:  "정확도 낮음: 로그에 kubelet의 파드 상태 변경이 없어 이미 끝난 파드가 포함될 수 있고, 준비 상태는 알 수 없습니다.",
		episode.NoPodCreates:     "정확도 낮음: 로그에 파드 생성 기록이 없어 일부 파드와 워크로드가 빠질 수 있습니다.",
		episode.UnreadableRecord: "정확도 낮음: 이 에피소드의 저장된 기록을 읽을 수 없습니다. nodefall doctor를 실행하세요.",
	},
	seeIncident: "관련 인시던트: %s",
	nodesTitle:  "노드", podsTitle: "사용자 파드",
	and:  "외 %s",
	logs: "로그", workflow: "워크플로", dashboard: "대시보드", runbook: "런북",
	continues: "%s에서 이어짐",
	drain:     "드레인 ", decided: "결정 %s", started: "시작 %s", gone: "제거 %s",
	draining: "진행 중", abandoned: "취소됨",
	waiting:          "%s 노드의 드레인이 기다리고 있습니다: %s",
	stuck:            "%s 노드의 드레인이 %s 넘게 멈춰 있습니다(%s부터)",
	wasStuck:         "%s 노드의 드레인이 %s 동안 멈춰 있었습니다(%s부터)",
	stuckHeadline:    "%s 노드의 드레인이 %s 넘게 멈춰 있음",
	cordonedHeadline: "%s 노드가 코든된 채 %s 넘게 드레인할 수 없는 상태",
	onlyCordoned:     "축출은 확인되지 않았으므로 아무도 드레인하고 있지 않을 수 있습니다.",
	heldBy:           "%s 파드를 %s이(가) 막고 있음",
	holderUnknown:    "막고 있는 PodDisruptionBudget이나 do-not-disrupt는 확인되지 않음",
	deadline:         "Karpenter가 늦어도 %s에 강제로 제거합니다.",
	noDeadline:       "terminationGracePeriod가 없어 Karpenter는 무기한 기다립니다.",
	stillNotReady:    "노드가 아직 준비되지 않음", nodeBack: "노드가 %s 만에 복귀", nodeRestarted: "노드가 재시작 후 복귀",
	atOnce:         "%[2]s 중 %[1]d개 동시 중단, ",
	defaultBudget:  "기본 예산(%s)의 허용치는 %d개",
	budget:         "예산(%s)의 허용치는 %d개",
	budgetSchedule: "(일정 %s, UTC)",
	noBudget:       "적용 중인 예산이 없어 제한 없음",
	brokenBudget:   "예산 일정을 해석할 수 없어 허용치는 0개",
	budgetExempt:   "이 원인에는 중단 예산이 적용되지 않습니다",

	heldUp:            "복구를 막는 원인: %s",
	schedulerReported: "(스케줄러가 보고한 사유: %s)",
	incomplete:        " (집계 불완전)",
	incompleteBecause: "%s의 집계가 불완전합니다. %s.",
	obstacles: map[fact.Obstacle]string{
		fact.Unschedulable:     "스케줄링 실패",
		fact.ImagePull:         "이미지 가져오기 실패",
		fact.CrashLoop:         "크래시 루프",
		fact.BadConfig:         "컨테이너 설정 오류",
		fact.CreateRefused:     "파드 생성 거부(쿼터 또는 어드미션)",
		fact.OldPodTerminating: "손실된 파드 오브젝트가 남아 있어 대체 파드 생성 불가",
		fact.StaysNotReady:     "대체 파드가 준비 상태가 되지 않음",
	},
	schedulingCauses: map[fact.SchedulingCause]string{
		fact.NoRoom:             "자원 부족",
		fact.SelectorOrAffinity: "셀렉터 또는 어피니티 불일치",
		fact.Taint:              "톨러레이션이 없는 테인트",
		fact.VolumeZone:         "볼륨이 다른 영역에 있음",
	},
	doubts: map[projection.CoverageGap]string{
		"":                         "빠진 파드가 있을 수 있습니다",
		projection.NotBootstrapped: "클러스터의 전체 파드 목록이 없었습니다",
		projection.FeedGap:         "수집에 공백이 있었습니다",
		projection.NoBodies:        "로그에 파드 호출의 본문이 없습니다",
		projection.NoPodCalls:      "로그에 파드 호출이 전혀 없습니다",
		projection.LogsEndEarly:    "로그가 스냅샷보다 먼저 끝났습니다",
		projection.LostBeforeLogs:  "로그가 시작될 때 노드가 이미 종료 중이었습니다",
		projection.StatusGap:       "로그에 파드 상태 기록이 없는 구간이 있어 준비된 파드를 놓쳤을 수 있습니다",
		projection.UnseenDelete:    "삭제 기록이 온전하지 않은 파드가 있습니다",
		dip.FeedStalled:            "수집이 멈춰 있습니다",
		dip.NoPodCreates:           "파드 생성 기록이 수집되지 않습니다",
		dip.NeedsRefresh:           "nodefall 업그레이드 전의 파드 기록이 갱신되지 않았습니다",
		dip.TooManyFlaps:           "파드의 준비 상태가 너무 자주 바뀌어 모두 기록하지 못했습니다",
		dip.MayHaveRestarted:       "파드가 같은 노드에서 다시 시작됐을 수 있지만 준비 상태가 없는 피드로는 알 수 없습니다",
		episode.NotWatching:        "클러스터를 감시하지 않던 때였습니다",
		episode.NoCluster:          "노드가 어느 클러스터에 속하는지 알 수 없습니다",
		episode.Expired:            "파드 기록의 보관 기간이 지났습니다",
		projection.Unreadable:      "저장된 기록을 읽을 수 없었습니다",
	},

	silent:       "%s: %s 이후 클러스터에서 아무 신호도 들어오지 않습니다",
	silentAdvice: "신호가 끊긴 동안에는 노드 손실을 알릴 수 없습니다. nodefall doctor를 실행하세요.",
	resumed:      "%s: 신호가 다시 들어옵니다(%s부터 %s 동안 끊김)",
}
