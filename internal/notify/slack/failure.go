package slack

import (
	"errors"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
)

// defaultRetryAfter is the wait after a rate limit that states none.
const defaultRetryAfter = 5 * time.Second

// Class says what a failed call allows us to conclude.
type Class int

// The classes of failure. After all but Ambiguous, the call certainly had no effect.
const (
	Ambiguous      Class = iota // it may have taken effect
	Temporary                   // try again
	NeedsOperator               // somebody must fix the token, the app or the workspace
	ChannelClosed               // the channel is archived or gone, or the bot is not in it
	ThreadClosed                // the thread takes no reply, but the channel may take a post
	ContentRefused              // this content will never be taken
	MessageGone                 // the message is gone, or no longer ours to change
)

var codesByClass = map[Class][]string{
	Temporary: {
		"ratelimited", "rate_limited", "org_login_required", "team_added_to_org",
		"external_channel_migrating", "message_limit_exceeded", "update_failed",
	},
	NeedsOperator: {
		"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope", "no_permission",
		"not_allowed_token_type", "ekm_access_denied", "accesslimited", "access_denied", "enterprise_is_restricted",
		"two_factor_setup_required", "app_access_restricted", "team_not_found", "messages_tab_disabled", "channel_is_limited_access",
	},
	ChannelClosed: {"is_archived", "is_inactive", "channel_not_found", "not_in_channel"},
	ThreadClosed:  {"restricted_action_thread_locked", "restricted_action_non_threadable_channel", "cannot_reply_to_message"},
	ContentRefused: {
		"invalid_blocks", "invalid_blocks_format", "block_mismatch", "msg_too_long", "msg_blocks_too_long", "no_text", "invalid_arguments",
		"invalid_metadata_format", "invalid_metadata_schema", "metadata_too_large", "metadata_must_be_sent_from_app",
	},
	MessageGone: {"message_not_found", "cant_update_message", "edit_window_closed", "thread_not_found"},
}

// errorCode bounds what a reply can put into the store, the logs and a metric's label.
var errorCode = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// These are our own codes, for replies that claim success and cannot be trusted.
var (
	errEmptyReply        = slackapi.SlackErrorResponse{Err: "empty_reply"}
	errIncompleteHistory = slackapi.SlackErrorResponse{Err: "incomplete_history"}
)

// Failure is a failed call. It holds a code, and nothing of the request or the reply.
type Failure struct {
	Method Method
	Code   string
	Class  Class
	// RetryAfter is the wait that Slack asked for.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return "Slack " + string(f.Method) + ": " + f.Code }

// Lasting reports whether the same call will fail again until somebody changes something.
func (f *Failure) Lasting() bool { return f.Class != Ambiguous && f.Class != Temporary }

// AsFailure returns the Failure in err, if there is one.
func AsFailure(err error) (*Failure, bool) { return errors.AsType[*Failure](err) }

// FailedWith returns the Failure in err if it is of the class.
func FailedWith(err error, class Class) (*Failure, bool) {
	failure, ok := AsFailure(err)
	return failure, ok && failure.Class == class
}

// classify reads an error of the library. What it does not know is ambiguous.
func classify(method Method, err error) *Failure {
	if err == nil {
		return nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return &Failure{Method: method, Code: "unreachable", Class: Temporary}
	}
	f := &Failure{Method: method, Code: codeOf(err)}
	f.Class = classOf(f.Code)
	if f.Code == "ratelimited" || f.Code == "rate_limited" {
		f.RetryAfter = defaultRetryAfter
	}
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok && limited.RetryAfter > 0 {
		f.RetryAfter = limited.RetryAfter
	}
	return f
}

func codeOf(err error) string {
	_, limited := errors.AsType[*slackapi.RateLimitedError](err)
	status, hasStatus := errors.AsType[slackapi.StatusCodeError](err)
	reply, hasReply := errors.AsType[slackapi.SlackErrorResponse](err)
	switch {
	case limited, status.Code == http.StatusTooManyRequests:
		return "ratelimited"
	case hasStatus:
		return "http_" + strconv.Itoa(status.Code)
	case hasReply && errorCode.MatchString(reply.Err):
		return reply.Err
	case hasReply:
		return "unknown_error"
	}
	return "no_reply"
}

func classOf(code string) Class {
	for class, codes := range codesByClass {
		if slices.Contains(codes, code) {
			return class
		}
	}
	if strings.HasPrefix(code, "restricted_action") {
		return NeedsOperator
	}
	return Ambiguous
}
