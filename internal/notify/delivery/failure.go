package delivery

import (
	"errors"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// defaultRetryAfter is the wait after a rate limit that states none.
const defaultRetryAfter = 5 * time.Second

// Class says what a failed call to Slack allows us to conclude.
type Class int

// The classes of failure.
const (
	Ambiguous   Class = iota // it may have taken effect
	NotSent                  // it did not; try again
	NeedsFixing              // an operator must fix the token or the channel
	Refused                  // this content will never be taken
	Uneditable               // the message is gone, or no longer ours to change
)

var codesByClass = map[Class][]string{
	NotSent: {
		"ratelimited", "rate_limited", "org_login_required", "team_added_to_org",
		"external_channel_migrating", "message_limit_exceeded", "update_failed",
	},
	NeedsFixing: {
		"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope", "no_permission",
		"not_allowed_token_type", "channel_not_found", "not_in_channel", "is_archived", "is_inactive", "ekm_access_denied", "accesslimited",
	},
	Refused: {
		"invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long", "no_text", "invalid_arguments",
		"invalid_metadata_format", "invalid_metadata_schema", "metadata_too_large", "metadata_must_be_sent_from_app",
	},
	Uneditable: {"message_not_found", "cant_update_message", "edit_window_closed", "thread_not_found", "cannot_reply_to_message"},
}

// errorCode bounds what a reply can put into the store, the logs and a metric's label.
var errorCode = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// Failure is a failed call to Slack. It holds a code and nothing of the request or the reply.
type Failure struct {
	Method string
	Code   string
	Class  Class
	// RetryAfter is the wait that Slack asked for.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return "Slack " + f.Method + ": " + f.Code }

// Classify reads an error of the Slack client. What it does not know is ambiguous.
func Classify(method string, err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Method = method
		return failure
	}
	f := &Failure{Method: method, Code: "no_reply"}
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		f.Code, f.RetryAfter = "ratelimited", limited.RetryAfter
	} else if status, ok := errors.AsType[slack.StatusCodeError](err); ok {
		if f.Code = "http_" + strconv.Itoa(status.Code); status.Code == http.StatusTooManyRequests {
			f.Code = "ratelimited"
		}
	} else if reply, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		if f.Code = reply.Err; !errorCode.MatchString(f.Code) {
			f.Code = "unknown_error"
		}
	} else if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		f.Code, f.Class = "unreachable", NotSent
	}
	for class, codes := range codesByClass {
		if slices.Contains(codes, f.Code) {
			f.Class = class
		}
	}
	if strings.HasPrefix(f.Code, "restricted_action") {
		f.Class = NeedsFixing
	}
	if f.RetryAfter <= 0 && (f.Code == "ratelimited" || f.Code == "rate_limited") {
		f.RetryAfter = defaultRetryAfter
	}
	return f
}

// failed returns the Failure in err if it is of the class.
func failed(err error, class Class) (*Failure, bool) {
	failure, ok := errors.AsType[*Failure](err)
	return failure, ok && failure.Class == class
}
