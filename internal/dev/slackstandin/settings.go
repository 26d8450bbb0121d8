package slackstandin

import (
	"slices"
	"time"
)

type settings struct {
	updatesPerMinute int
	historyPageSize  int
	historyLag       time.Duration
	dropMetadata     bool
	refuseBlocks     bool
	scopes           []string
	archived         []string
	threadRefusal    string
	now              func() time.Time
}

func set[T any](s *Server, setting *T, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*setting = value
}

// SetUpdateLimit sets how many chat.update calls a sliding minute may hold
// before the answer is 429. It starts at 50; 0 lifts the limit.
func (s *Server) SetUpdateLimit(perMinute int) { set(s, &s.settings.updatesPerMinute, perMinute) }

// SetHistoryPageSize caps the pages of history and replies, whatever limit the
// caller asks for. 0 lifts the cap.
func (s *Server) SetHistoryPageSize(size int) { set(s, &s.settings.historyPageSize, size) }

// SetHistoryLag hides messages younger than lag from history and replies.
func (s *Server) SetHistoryLag(lag time.Duration) { set(s, &s.settings.historyLag, lag) }

// SetDropMetadata makes posts and updates succeed without their metadata.
func (s *Server) SetDropMetadata(drop bool) { set(s, &s.settings.dropMetadata, drop) }

// SetRefuseBlocks makes any post or update with blocks fail with invalid_blocks.
func (s *Server) SetRefuseBlocks(refuse bool) { set(s, &s.settings.refuseBlocks, refuse) }

// SetScopes replaces the token's scopes, which start as chat:write,
// channels:history and groups:history. A method fails without its scope.
func (s *Server) SetScopes(scopes ...string) { set(s, &s.settings.scopes, slices.Clone(scopes)) }

// SetArchived replaces the list of archived channels. They can be read, but not changed.
func (s *Server) SetArchived(channels ...string) {
	set(s, &s.settings.archived, slices.Clone(channels))
}

// SetThreadRefusal makes every reply in a thread fail with the code, such as
// restricted_action_thread_locked. An empty code ends that.
func (s *Server) SetThreadRefusal(code string) { set(s, &s.settings.threadRefusal, code) }

// SetClock replaces the wall clock, for tests in virtual time.
func (s *Server) SetClock(now func() time.Time) { set(s, &s.settings.now, now) }
