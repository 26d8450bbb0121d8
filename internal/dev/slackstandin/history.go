package slackstandin

import (
	"cmp"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	defaultPageSize = 100
	maxPageSize     = 999
)

func (s *Server) history(r request) answer {
	messages := s.view(r.form.Get("channel"), (*Message).inChannel)
	slices.Reverse(messages)
	return s.page(r, nil, messages, func(m Message, cursor time.Time) bool { return m.posted.After(cursor) })
}

func (s *Server) replies(r request) answer {
	parent := s.view(r.form.Get("channel"), func(m *Message) bool { return m.TS == r.form.Get("ts") })
	if len(parent) == 0 {
		return refusal("thread_not_found")
	}
	return s.page(r, parent, parent[0].Replies, func(m Message, cursor time.Time) bool { return m.posted.Before(cursor) })
}

// page answers with lead, which opens every page, and the next of the messages
// that the request asks for. A cursor is the time of the next message, so posts
// and deletions between two pages shift nothing.
func (s *Server) page(r request, lead, messages []Message, passed func(m Message, cursor time.Time) bool) answer {
	oldest, ok := parseTS(r.form.Get("oldest"))
	if !ok {
		return refusal("invalid_ts_oldest")
	}
	latest, ok := parseTS(r.form.Get("latest"))
	if !ok {
		return refusal("invalid_ts_latest")
	}
	cursorTS, err := base64.StdEncoding.DecodeString(r.form.Get("cursor"))
	cursor, ok := parseTS(string(cursorTS))
	if err != nil || !ok {
		return refusal("invalid_cursor")
	}
	messages = slices.DeleteFunc(messages, func(m Message) bool {
		onBound := m.posted.Equal(oldest) || m.posted.Equal(latest)
		return m.posted.Before(oldest) ||
			(!latest.IsZero() && m.posted.After(latest)) ||
			(onBound && !r.flag("inclusive")) ||
			(!cursor.IsZero() && passed(m, cursor)) ||
			(s.settings.historyLag > 0 && s.settings.now().Sub(m.posted) < s.settings.historyLag)
	})

	a := answer{OK: true, Messages: []wireMessage{}}
	if size := s.pageSize(r); len(messages) > size {
		a.HasMore = true
		a.ResponseMetadata.NextCursor = base64.StdEncoding.EncodeToString([]byte(messages[size].TS))
		messages = messages[:size]
	}
	for _, m := range slices.Concat(lead, messages) {
		if !r.flag("include_all_metadata") {
			m.Metadata.EventPayload = nil
		}
		a.Messages = append(a.Messages, m.wire())
	}
	return a
}

func (s *Server) pageSize(r request) int {
	size, err := strconv.Atoi(r.form.Get("limit"))
	if err != nil || size <= 0 {
		size = defaultPageSize
	}
	return min(size, cmp.Or(s.settings.historyPageSize, maxPageSize))
}

// parseTS gives the zero time for an absent bound.
func parseTS(ts string) (at time.Time, ok bool) {
	if ts == "" || ts == "0" {
		return time.Time{}, true
	}
	seconds, err := strconv.ParseFloat(ts, 64)
	return time.UnixMicro(int64(math.Round(seconds * 1e6))), err == nil && seconds >= 0
}
