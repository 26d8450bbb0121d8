package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
)

const (
	// searchLead allows for Slack's clock being behind ours.
	searchLead = 5 * time.Minute
	pageSize   = "200"
)

// Copy is a posted copy of one of our messages.
type Copy struct {
	TS string `json:"ts"`
	// HasMetadata is false if only its text identified it.
	HasMetadata bool `json:"hasMetadata,omitempty"`
	// Revision is what it says, and 0 if its metadata does not tell.
	Revision int `json:"revision,omitempty"`
}

// FindCopies returns every copy of a message that was posted since the given time,
// oldest first. It fails unless it has read every page.
func (c *Client) FindCopies(ctx context.Context, m Message, since time.Time) ([]Copy, error) {
	oldest := strconv.FormatInt(since.Add(-searchLead).Unix(), 10)
	// A reply is looked for in the channel too, where it goes if its thread refuses it.
	found, err := c.search(ctx, m, ReadHistory, url.Values{"oldest": {oldest}})
	if err != nil {
		return nil, err
	}
	if m.Thread != "" {
		inThread, err := c.search(ctx, m, ReadThread, url.Values{"ts": {m.Thread}})
		if _, gone := FailedWith(err, MessageGone); err != nil && !gone {
			return nil, err
		}
		found = append(found, inThread...)
	}
	var copies []Copy
	for _, posted := range c.onlyOurs(ctx, found) {
		copies = append(copies, posted.asCopyOf(m))
	}
	slices.SortFunc(copies, func(a, b Copy) int { return cmp.Compare(a.TS, b.TS) })
	return slices.CompactFunc(copies, func(a, b Copy) bool { return a.TS == b.TS }), nil
}

// CheckHistory reads one message, which needs the channel's ID, the scope and membership alike.
func (c *Client) CheckHistory(ctx context.Context, channel string) error {
	_, err := c.readPage(ctx, ReadHistory, url.Values{"channel": {channel}, "limit": {"1"}})
	return c.finish(ReadHistory, err)
}

func (c *Client) search(ctx context.Context, m Message, method Method, query url.Values) ([]postedMessage, error) {
	query.Set("channel", m.Channel)
	query.Set("limit", pageSize)
	query.Set("include_all_metadata", "true")
	var found []postedMessage
	for {
		page, err := c.readPage(ctx, method, query)
		if err == nil {
			err = page.checkWhole(method, query.Get("cursor"))
		}
		if err := c.finish(method, err); err != nil {
			return nil, err
		}
		for _, posted := range page.Messages {
			if posted.isCopyOf(m) {
				found = append(found, posted)
			}
		}
		if page.Paging.Next == "" {
			return found, nil
		}
		query.Set("cursor", page.Paging.Next)
	}
}

// onlyOurs leaves out the messages of another nodefall in the same channel. If Slack
// will not say who we are, taking a message for ours is safer than posting a second.
func (c *Client) onlyOurs(ctx context.Context, found []postedMessage) []postedMessage {
	if len(found) == 0 {
		return nil
	}
	if c.botID.Load() == nil {
		identity, err := c.WhoAmI(ctx)
		if err != nil || identity.BotID == "" {
			return found
		}
		c.botID.Store(&identity.BotID)
	}
	ours := *c.botID.Load()
	return slices.DeleteFunc(found, func(m postedMessage) bool { return m.BotID != "" && m.BotID != ours })
}

// historyPage is as much of a page of history as a search needs. The library decodes
// every block of every message, and fails the page on one that it does not know.
type historyPage struct {
	OK       bool            `json:"ok"`
	Error    string          `json:"error"`
	Messages []postedMessage `json:"messages"`
	HasMore  bool            `json:"has_more"`
	Paging   struct {
		Next string `json:"next_cursor"`
	} `json:"response_metadata"`
}

func (p historyPage) checkWhole(method Method, cursor string) error {
	switch next := p.Paging.Next; {
	case method == ReadThread && cursor == "" && len(p.Messages) == 0:
		return errEmptyReply // A thread holds at least its parent.
	case p.HasMore && next == "", next != "" && next == cursor:
		return errIncompleteHistory
	}
	return nil
}

// postedMessage is anybody's message in the channel.
type postedMessage struct {
	TS       string `json:"ts"`
	BotID    string `json:"bot_id"`
	Text     string `json:"text"`
	Metadata struct {
		EventType EventType `json:"event_type"`
		Payload   struct {
			Key      string `json:"key"`
			Revision string `json:"revision"`
		} `json:"event_payload"`
	} `json:"metadata"`
}

// UnmarshalJSON leaves out a field of another type, such as another app's numeric "key".
func (p *postedMessage) UnmarshalJSON(data []byte) error {
	type fields postedMessage
	err := json.Unmarshal(data, (*fields)(p))
	if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); otherType {
		return nil
	}
	return err
}

func (p *postedMessage) hasMetadataOf(m Message) bool {
	return p.Metadata.EventType == m.EventType && p.Metadata.Payload.Key == m.Key
}

func (p *postedMessage) isCopyOf(m Message) bool {
	return p.TS != "" && (p.hasMetadataOf(m) || p.BotID != "" && strings.HasSuffix(p.Text, m.tag()))
}

func (p *postedMessage) asCopyOf(m Message) Copy {
	found := Copy{TS: p.TS, HasMetadata: p.hasMetadataOf(m)}
	payload := p.Metadata.Payload
	revision, err := strconv.Atoi(payload.Revision)
	if found.HasMetadata && err == nil && revision <= m.Revision {
		found.Revision = revision
	}
	return found
}

// readPage fails with the errors that the library would give.
func (c *Client) readPage(ctx context.Context, method Method, query url.Values) (page historyPage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.options.APIURL+string(method), strings.NewReader(query.Encode()))
	if err != nil {
		return page, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+c.options.Token)
	response, err := c.http.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // Without one, the default wait applies.
		return page, &slackapi.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	if response.StatusCode != http.StatusOK {
		return page, slackapi.StatusCodeError{Code: response.StatusCode}
	}
	err = json.NewDecoder(response.Body).Decode(&page)
	switch {
	case err != nil || page.OK:
		return page, err
	case page.Error == "":
		return page, errEmptyReply
	}
	return page, slackapi.SlackErrorResponse{Err: page.Error}
}
