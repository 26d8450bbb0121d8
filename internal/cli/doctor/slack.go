package doctor

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

const setToken = "read -rs SLACK_BOT_TOKEN && export SLACK_BOT_TOKEN"

var (
	channelID = regexp.MustCompile(`^[CGD][A-Z0-9]{2,}$`)
	deadToken = []string{"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type"}
)

// workspace is Slack as the configured token sees it.
type workspace struct {
	settings *config.Settings
	client   *slack.Client
	// bot is the name to invite.
	bot string
}

func (d Doctor) slack(ctx context.Context) []Finding {
	c := check{name: "slack"}
	if d.Settings.Shadow {
		return []Finding{c.found(Skipped, "shadow mode sends nothing; to check Slack, add --shadow=false")}
	}
	var findings []Finding
	if d.Settings.SlackChannel == "" {
		findings = append(findings, needsChannelID(check{name: "channel"}.found(Failed, "--slack-channel is missing; to send nothing, add --shadow")))
	}
	if d.Settings.SlackToken == "" {
		return slices.Insert(findings, 0, c.found(Failed, "SLACK_BOT_TOKEN is not set; to send nothing, add --shadow").
			fix("Paste the Bot User OAuth Token of your Slack app", setToken))
	}
	bounded, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	w, token := signIn(bounded, d.Settings)
	return slices.Concat(token, findings, each(d.Settings.Channels(), func(channel string) []Finding {
		if w == nil {
			return []Finding{check{"channel", channel}.found(Skipped, "Slack has not accepted the token")}
		}
		found := []Finding{w.channel(bounded, channel)}
		if d.Post && found[0].Status == OK {
			found = append(found, trial{workspace: w, check: check{"post", channel}, patience: d.Patience}.run(ctx, channel))
		}
		return found
	}))
}

// signIn checks the token and its scopes. The workspace is nil unless Slack accepts the token.
func signIn(ctx context.Context, settings *config.Settings) (*workspace, []Finding) {
	c, w := check{name: "slack"}, &workspace{settings: settings, client: slack.New(settings.SlackOptions())}
	identity, err := w.client.WhoAmI(ctx)
	if err != nil {
		return nil, []Finding{w.fault(c, err)}
	}
	w.bot = identity.User
	findings := []Finding{c.found(OK, "the token is that of @%s in %s", identity.User, identity.Team)}
	// A proxy may drop this header, and then the calls themselves show what is missing.
	if header := identity.Header.Values("X-OAuth-Scopes"); header != nil {
		granted := strings.Fields(strings.ReplaceAll(strings.Join(header, ","), ",", " "))
		findings = append(findings, checkScopes(granted))
	}
	return w, findings
}

func checkScopes(granted []string) Finding {
	var missing []string
	if !slices.Contains(granted, "chat:write") {
		missing = append(missing, "chat:write")
	}
	if !slices.Contains(granted, "channels:history") && !slices.Contains(granted, "groups:history") {
		missing = append(missing, "channels:history (groups:history for a private channel)")
	}
	if len(missing) > 0 {
		return needsScope(check{name: "scopes"}.found(Failed, "the token lacks %s", strings.Join(missing, " and ")))
	}
	return check{name: "scopes"}.found(OK, "the token may post and read history")
}

func needsScope(f Finding) Finding {
	return f.fix("Add the scope under OAuth & Permissions at https://api.slack.com/apps, reinstall the app, and paste its token", setToken)
}

func needsChannelID(f Finding) Finding {
	return f.fix("Copy the ID from the foot of the channel's details in Slack, into the config file's clusters or into",
		"read -r NODEFALL_SLACK_CHANNEL && export NODEFALL_SLACK_CHANNEL")
}

func (w *workspace) channel(ctx context.Context, channel string) Finding {
	c := check{"channel", channel}
	if err := w.client.CheckHistory(ctx, channel); err != nil {
		return w.fault(c, err)
	}
	return c.found(OK, "the bot is a member and can read its history")
}

// fault words a failed call. Only its code is shown, since the error's text may hold the request.
func (w *workspace) fault(c check, err error) Finding {
	failure, _ := slack.AsFailure(err) // The client returns no other error.
	method := failure.Method
	invite := "/invite @" + w.bot
	switch code := failure.Code; {
	case slices.Contains(deadToken, code):
		return c.found(Failed, "Slack refuses the token (%s)", code).onStart(refuse).fix("Paste the Bot User OAuth Token of your Slack app", setToken)
	case code == "missing_scope":
		return needsScope(c.found(Failed, "the token lacks the scope for %s here: %s", method, scopeOf(method)))
	case code == "channel_not_found" && !channelID.MatchString(c.subject):
		return needsChannelID(c.found(Failed, "this is a name, and Slack's history needs an ID such as C0123456789")).onStart(refuse)
	case code == "channel_not_found":
		return c.found(Failed, "there is no such channel, or it is private and the bot is not in it").fix("Correct the ID, or type in that channel", invite)
	case code == "not_in_channel":
		return c.found(Failed, "the bot is not in the channel").fix("Type in that channel", invite)
	case code == "is_archived":
		return needsChannelID(c.found(Failed, "the channel is archived, so choose another"))
	case failure.RetryAfter > 0:
		return c.found(Warning, "unchecked: Slack limits the rate of %s", method).fix("Try again later", "sleep "+strconv.Itoa(int(failure.RetryAfter.Seconds()))+" && "+service(w.settings, "doctor"))
	case failure.Lasting():
		return c.found(Failed, "Slack refuses %s (%s)", method, code).fix("Ask the workspace's admin to allow it, and try again", service(w.settings, "doctor")+" --post")
	default:
		return c.found(Failed, "Slack gave no proper answer to %s (%s)", method, code).
			fix("Mend the network or --slack-api-url, until this works", shell("curl", "-sS", slackURL(w.settings)+"api.test"))
	}
}

func scopeOf(method slack.Method) string {
	if strings.HasPrefix(string(method), "chat.") {
		return "chat:write"
	}
	return "channels:history, or groups:history for a private channel"
}

// slackURL leaves out a proxy's password.
func slackURL(settings *config.Settings) string {
	address, err := url.Parse(settings.SlackAPIURL)
	if err != nil {
		return ""
	}
	return address.Redacted()
}
