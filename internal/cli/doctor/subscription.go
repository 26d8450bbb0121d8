package doctor

import (
	"context"
	"errors"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"

	"github.com/nodefall/nodefall/internal/app/config"
)

// deadLetterPatience is short because the answer can only add a warning.
const deadLetterPatience = time.Second

func (d Doctor) subscriptions(ctx context.Context) []Finding {
	if len(d.Settings.Subscriptions) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	client, err := d.PubSub(ctx, d.Settings)
	if err != nil {
		return []Finding{noPubSub(d.Settings, err)}
	}
	defer client.Close()
	return each(d.Settings.Subscriptions, func(name string) []Finding { return checkSubscription(ctx, client, d.Settings, name) })
}

// NoPubSub words the error of a Pub/Sub client that could not be made.
func NoPubSub(settings *config.Settings, err error) error { return refusal(noPubSub(settings, err)) }

func noPubSub(settings *config.Settings, err error) Finding {
	f := check{name: "subscription"}.found(Failed, "%v", err)
	for _, name := range settings.Subscriptions {
		if settings.Project == "" && !strings.HasPrefix(name, "projects/") {
			return needsProject(f)
		}
	}
	return needsCredentials(f)
}

// subscription is one that is being checked.
type subscription struct {
	check
	// path is projects/PROJECT/subscriptions/NAME.
	path, project string
}

func (s subscription) gcloud(verb string, args ...string) string {
	return shell(append([]string{"gcloud", "pubsub", "subscriptions", verb, s.path}, args...)...)
}

func (s subscription) create() string {
	return s.gcloud("create", "--topic="+strings.Replace(s.path, "/subscriptions/", "/topics/", 1), usualRetention, "--expiration-period=never", minRetryDelay, maxRetryDelay)
}

const minRetryDelay, maxRetryDelay = "--min-retry-delay=10s", "--max-retry-delay=600s"

var usualRetention = "--message-retention-duration=" + span(config.SubscriptionRetention).String()

func checkSubscription(ctx context.Context, client *pubsub.Client, settings *config.Settings, name string) []Finding {
	s := subscription{check: check{"subscription", name}, path: name}
	if !strings.HasPrefix(name, "projects/") {
		s.path = "projects/" + client.Project() + "/subscriptions/" + name
	}
	s.project = strings.Split(s.path, "/")[1]
	got, err := client.SubscriptionAdminClient.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: s.path})
	if err != nil {
		return []Finding{s.unread(err)}
	}
	if broken, is := s.broken(got); is {
		return []Finding{broken}
	}
	findings := append(s.review(got, settings.PodRetention.Get()), s.deadLetters(ctx, client, got)...)
	if len(findings) == 0 {
		return []Finding{s.found(OK, "keeps entries for %s, backs off, and has a dead-letter topic", span(got.GetMessageRetentionDuration().AsDuration()))}
	}
	return findings
}

func (s subscription) unread(err error) Finding {
	switch code, cause := googleStatus(err); code {
	case codes.NotFound:
		return s.found(Failed, "%s does not exist", s.path).onStart(refuse).
			fix("Correct --subscription or --project, or create it on the topic of the log sink", s.create())
	case codes.InvalidArgument:
		return s.found(Failed, "%s is no subscription's name: %s", s.path, cause).onStart(refuse).
			fix("Give --subscription one of these", shell("gcloud", "pubsub", "subscriptions", "list", "--project="+s.project, "--format=value(name)"))
	case codes.Unauthenticated:
		return needsCredentials(s.found(Failed, "Pub/Sub does not accept the credentials: %s", cause)).onStart(wait)
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return s.found(Failed, "Pub/Sub is not reachable: %s", cause).onStart(wait).
			fix("Mend the network or PUBSUB_EMULATOR_HOST, until this works", s.gcloud("describe"))
	case codes.PermissionDenied:
		return s.found(Warning, "these credentials may not inspect it, so its settings are unchecked").
			fix("Let them", s.gcloud("add-iam-policy-binding", "--role=roles/pubsub.viewer")+ownAccount)
	default:
		return s.found(Warning, "its settings are unchecked: %s", cause).fix("Read them yourself", s.gcloud("describe"))
	}
}

// broken finds a setting under which the starter gets nothing.
func (s subscription) broken(got *pubsubpb.Subscription) (Finding, bool) {
	switch {
	case got.GetDetached() || got.GetTopic() == "_deleted-topic_":
		return s.found(Failed, "it is cut off from its topic, so nothing arrives").fix("Create it again", s.gcloud("delete")+" && "+s.create()), true
	case got.GetPushConfig().GetPushEndpoint() != "":
		return s.found(Failed, "it pushes its entries, and nodefall pulls").fix("Make it a pull subscription", s.gcloud("modify-push-config", "--push-endpoint=")), true
	}
	return Finding{}, false
}

func (s subscription) review(got *pubsubpb.Subscription, podRetention time.Duration) (findings []Finding) {
	const revives = "%s keeps entries for %s, and ended Pods are kept for %s, so a redelivery could revive what expired"
	if kept := got.GetMessageRetentionDuration().AsDuration(); kept >= podRetention {
		findings = append(findings, s.found(Warning, revives, "it", span(kept), span(podRetention)).fix("Shorten its retention", s.gcloud("update", usualRetention)))
	}
	if kept := got.GetTopicMessageRetentionDuration().AsDuration(); kept >= podRetention {
		findings = append(findings, s.found(Warning, revives, "its topic", span(kept), span(podRetention)).
			fix("Leave retention to the subscription", shell("gcloud", "pubsub", "topics", "update", got.GetTopic(), "--clear-message-retention-duration")))
	}
	if got.GetRetryPolicy() == nil {
		findings = append(findings, s.found(Warning, "it has no retry policy, so an entry that fails comes back at once").
			fix("Make it back off", s.gcloud("update", minRetryDelay, maxRetryDelay)))
	}
	if ttl := got.GetExpirationPolicy().GetTtl(); ttl != nil {
		findings = append(findings, s.found(Warning, "it is deleted after %s without a subscriber", span(ttl.AsDuration())).
			fix("Keep it", s.gcloud("update", "--expiration-period=never")))
	}
	return findings
}

func (s subscription) deadLetters(ctx context.Context, client *pubsub.Client, got *pubsubpb.Subscription) []Finding {
	topic := got.GetDeadLetterPolicy().GetDeadLetterTopic()
	if topic == "" {
		topic = "projects/" + s.project + "/topics/nodefall-dead-letter"
		return []Finding{s.found(Warning, "it has no dead-letter topic, so an entry that always fails is tried until it expires").
			fix("Give it one", shell("gcloud", "pubsub", "topics", "create", topic)+"; "+s.gcloud("update", "--dead-letter-topic="+topic, "--max-delivery-attempts=100"))}
	}
	ctx, cancel := context.WithTimeout(ctx, deadLetterPatience)
	defer cancel()
	// Any other error is passed over: the least privilege does not cover this call.
	if _, err := client.TopicAdminClient.ListTopicSubscriptions(ctx, &pubsubpb.ListTopicSubscriptionsRequest{Topic: topic}).Next(); errors.Is(err, iterator.Done) {
		return []Finding{s.found(Warning, "its dead-letter topic has no subscription, so dead letters are lost").
			fix("Keep them", shell("gcloud", "pubsub", "subscriptions", "create", s.path+"-dead-letter", "--topic="+topic, "--expiration-period=never"))}
	}
	return nil
}
