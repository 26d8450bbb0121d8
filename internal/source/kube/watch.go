package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	watchSeconds = "600"
	// shortestWatch keeps a server that hangs up at once from being called in a tight loop.
	shortestWatch = time.Second
)

// Change is an object's JSON after a change, or as it last was if it is deleted.
type Change struct {
	Type    watch.EventType
	Version string
	Object  []byte
}

// Watch calls each for every change after a resource version. It returns only
// when ctx ends or changes may have been missed. An informer would hide that moment.
func (c *Client) Watch(ctx context.Context, what Selection, version string, each func(Change)) error {
	for {
		next := time.After(shortestWatch)
		if err := c.stream(ctx, what, &version, each); err != nil {
			return fmt.Errorf("watch %s: %w", what.Resource.GroupResource(), err)
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stream reads until the server ends the watch in good order, and moves version along.
func (c *Client) stream(ctx context.Context, what Selection, version *string, each func(Change)) error {
	body, err := c.get(what).Param("watch", "true").Param("resourceVersion", *version).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", watchSeconds).MaxRetries(0).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event.Type == watch.Error {
			var refusal apierrors.StatusError
			return errors.Join(json.Unmarshal(event.Object, &refusal.ErrStatus), &refusal)
		}
		var head struct {
			Metadata metav1.ListMeta `json:"metadata"`
		}
		if err := json.Unmarshal(event.Object, &head); err != nil {
			return err
		}
		if *version = head.Metadata.ResourceVersion; event.Type != watch.Bookmark {
			each(Change{Type: event.Type, Version: *version, Object: event.Object})
		}
	}
}

// Ping reports whether the API server answers, and can read a resource from its own storage.
func (c *Client) Ping(ctx context.Context, what Selection) error {
	return c.get(what).Param("limit", "1").Do(ctx).Error()
}
