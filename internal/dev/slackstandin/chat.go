package slackstandin

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

var channelName = regexp.MustCompile(`^#?[\p{Ll}\p{Lo}\d_-]+$`)

func (s *Server) postMessage(r request) answer {
	m := &Message{Channel: r.form.Get("channel"), BotID: BotID}
	if channelName.MatchString(m.Channel) {
		m.Channel = Channel
	}
	if !channelID.MatchString(m.Channel) {
		return refusal("channel_not_found")
	}
	if slices.Contains(s.settings.archived, m.Channel) {
		return refusal("is_archived")
	}
	if r.form.Get("thread_ts") != "" && s.settings.threadRefusal != "" {
		return refusal(s.settings.threadRefusal)
	}
	a := s.setContent(m, r)
	if !a.OK {
		return a
	}
	if parent := s.find(m.Channel, r.form.Get("thread_ts")); parent != nil {
		m.ThreadTS = cmp.Or(parent.ThreadTS, parent.TS)
		m.Broadcast = r.flag("reply_broadcast")
	}
	s.add(m)
	a.Channel, a.TS, a.Message = m.Channel, m.TS, new(m.wire())
	return a
}

func (s *Server) update(r request) answer {
	if wait := s.admitUpdate(s.settings.now()); wait > 0 {
		return tooManyRequests(wait)
	}
	m := s.find(r.form.Get("channel"), r.form.Get("ts"))
	switch {
	case m == nil:
		return refusal("message_not_found")
	case slices.Contains(s.settings.archived, m.Channel):
		return refusal("is_inactive")
	case m.BotID != BotID:
		return refusal("cant_update_message")
	case len(r.form.Get("text")) > maxUpdateTextBytes:
		return refusal("msg_too_long")
	}
	a := s.setContent(m, r)
	if !a.OK {
		return a
	}
	m.Edits++
	s.unseen = append(s.unseen, *m)
	a.Channel, a.TS, a.Text, a.Message = m.Channel, m.TS, m.Text, new(m.wire())
	return a
}

// admitUpdate counts an update, or says how long until there is room for one.
func (s *Server) admitUpdate(now time.Time) (wait time.Duration) {
	s.updates = slices.DeleteFunc(s.updates, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	if limit := s.settings.updatesPerMinute; limit > 0 && len(s.updates) >= limit {
		return s.updates[len(s.updates)-limit].Add(time.Minute).Sub(now)
	}
	s.updates = append(s.updates, now)
	return 0
}

// setContent gives m the request's content, or refuses and leaves m as it was.
// Text and blocks are always replaced; metadata only when some is sent.
func (s *Server) setContent(m *Message, r request) answer {
	text := []rune(r.form.Get("text"))
	blocks, refused := parseBlocks(r.form.Get("blocks"))
	switch {
	case refused != nil:
		return *refused
	case len(blocks) > 0 && s.settings.refuseBlocks:
		return refusal("invalid_blocks")
	case len(blocks) == 0 && len(text) == 0:
		return refusal("no_text")
	}

	a := answer{OK: true}
	if sent := r.form.Get("metadata"); sent != "" {
		var metadata slack.SlackMetadata
		if json.Unmarshal([]byte(sent), &metadata) != nil {
			return refusal("invalid_metadata_format")
		}
		if !validMetadata(metadata) {
			// Slack only warns, and posts the message without it.
			a.Warning = "invalid_metadata_schema"
			a.ResponseMetadata.Warnings = []string{a.Warning}
		}
		if a.Warning != "" || s.settings.dropMetadata {
			metadata = slack.SlackMetadata{}
		}
		m.Metadata = metadata
	}
	m.Text, m.Blocks = string(text[:min(len(text), maxPostText)]), blocks
	return a
}

func (s *Server) delete(r request) answer {
	m := s.find(r.form.Get("channel"), r.form.Get("ts"))
	switch {
	case m == nil:
		return refusal("message_not_found")
	case m.BotID != BotID:
		return refusal("cant_delete_message")
	}
	s.remove(m)
	return answer{OK: true, Channel: m.Channel, TS: m.TS}
}

func (s *Server) permalink(r request) answer {
	m := s.find(r.form.Get("channel"), r.form.Get("message_ts"))
	if m == nil {
		return refusal("message_not_found")
	}
	return answer{OK: true, Channel: m.Channel, Permalink: r.origin + "/archives/" + m.Channel + "/" + m.anchor()}
}

// anchor names a message in its permalink and on the page.
func (m Message) anchor() string { return "p" + strings.Replace(m.TS, ".", "", 1) }
