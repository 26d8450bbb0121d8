package store

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

// migrations leads from each collection's format 1 to its current one.
var migrations = formats{
	document.Pods:          {onlyGainsFields},
	document.UIDlessEvents: {onlyGainsFields},
	document.Episodes:      {onlyGainsFields},
	document.Nodes:         {onlyGainsFields},
	document.Losses:        {onlyGainsFields},
	document.Feeds:         {feedNeedsRefresh},
	document.Outbox:        {episodeAlarmToTime},
}

// onlyGainsFields is for a format that exists to keep older workers from dropping its new fields.
func onlyGainsFields(body []byte) ([]byte, error) { return body, nil }

func feedNeedsRefresh(body []byte) ([]byte, error) { return withField(body, "needsRefresh", true) }

// episodeAlarmToTime keeps, of an episode's own alarm, when it notified people of an outage that it has not cleared.
func episodeAlarmToTime(body []byte) ([]byte, error) {
	var old struct {
		Told     string    `json:"told"`
		PostedAt time.Time `json:"postedAt"`
		Alert    struct {
			TS string `json:"ts"`
		} `json:"alert"`
	}
	if err := json.Unmarshal(body, &old); err != nil || old.Told != "raised" {
		return body, err
	}
	raisedAt := old.PostedAt
	if seconds, err := strconv.ParseFloat(old.Alert.TS, 64); err == nil { // Slack's ts is a Unix time.
		raisedAt = time.UnixMicro(int64(seconds * 1e6)).UTC()
	}
	return withField(body, "alarmRaisedAt", raisedAt)
}

func withField[V any](body []byte, name string, value V) (_ []byte, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil || fields == nil {
		return body, err
	}
	if fields[name], err = json.Marshal(value); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
