package metrics

import (
	"context"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
)

// ordinaryAttempts is how many an activity may need because of a restart or a conflict.
const ordinaryAttempts = 3

// Activities returns an interceptor, for a client or a worker, that counts the attempts of activities that keep failing.
// It counts at an attempt's start, and so misses none that follows a timeout, a panic or a worker's death.
func (m *Metrics) Activities() interceptor.Interceptor { return &retryCounter{metrics: m} }

type retryCounter struct {
	interceptor.InterceptorBase
	metrics *Metrics
}

func (c *retryCounter) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &countedAttempt{ActivityInboundInterceptorBase: interceptor.ActivityInboundInterceptorBase{Next: next}, metrics: c.metrics}
}

type countedAttempt struct {
	interceptor.ActivityInboundInterceptorBase
	metrics *Metrics
}

func (a *countedAttempt) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	if info := activity.GetInfo(ctx); info.Attempt > ordinaryAttempts {
		a.metrics.failingAttempts.WithLabelValues(info.ActivityType.Name).Inc()
	}
	return a.Next.ExecuteActivity(ctx, in)
}
