// Package kube connects to a Kubernetes API server and lists its objects as JSON.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// ErrNotServed means that the cluster has no such resource, as when a CRD is not installed.
var ErrNotServed = errors.New("the cluster does not serve this resource")

const (
	pageSize    = "500"
	pageTimeout = time.Minute
	dialTimeout = 30 * time.Second
)

// Client reads from one cluster.
type Client struct {
	rest   *rest.RESTClient
	dialer *connrotation.Dialer
}

// Connect is ConnectTo for the kubeconfig's current context.
func Connect(kubeconfig string) (*Client, error) { return ConnectTo(kubeconfig, "") }

// ConnectTo prepares a client without calling the cluster. An empty path means
// KUBECONFIG, then ~/.kube/config, then the Pod's service account.
func ConnectTo(kubeconfig, contextName string) (*Client, error) {
	config, err := loadConfig(kubeconfig, contextName)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "nodefall"
	// The default of 5 requests a second would spend 12 s waiting to list 30,000 Pods.
	config.QPS, config.Burst = 50, 100
	config.WarningHandler = rest.NoWarnings{}
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: dialTimeout}).DialContext)
	config.Dial = dialer.DialContext

	jsonOnly := dynamic.ConfigFor(config)
	jsonOnly.AcceptContentTypes = "application/json"
	client, err := rest.UnversionedRESTClientFor(jsonOnly)
	if err != nil {
		return nil, configError(err)
	}
	return &Client{rest: client, dialer: dialer}, nil
}

// List calls each with the JSON of every object of a resource, in all
// namespaces, a page at a time. Items of built-in kinds carry no apiVersion or
// kind. It stops at the first error from each, and returns that error.
func (c *Client) List(ctx context.Context, gvr schema.GroupVersionResource, each func(item []byte) error) error {
	_, err := c.Select(ctx, Selection{Resource: gvr}, each)
	return err
}

// Selection is the objects of a resource that match a field selector, if there is one.
type Selection struct {
	Resource schema.GroupVersionResource
	Fields   string
}

// Select is List for a selection. It returns the resource version to watch from.
func (c *Client) Select(ctx context.Context, what Selection, each func(item []byte) error) (version string, err error) {
	for next := ""; ; {
		page, err := c.page(ctx, what, next)
		if err != nil {
			return "", fmt.Errorf("list %s: %w", what.Resource.GroupResource(), err)
		}
		for _, item := range page.Items {
			if err := each(item); err != nil {
				return "", err
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return page.Metadata.ResourceVersion, nil
		}
	}
}

// Get returns the JSON of one object of an API group.
func (c *Client) Get(ctx context.Context, gvr schema.GroupVersionResource, namespace, name string) ([]byte, error) {
	result := c.rest.Get().AbsPath("/apis", gvr.Group, gvr.Version).Namespace(namespace).Resource(gvr.Resource).Name(name).Timeout(pageTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("get %s: %w", gvr.GroupResource(), err)
	}
	return result.Raw()
}

type page struct {
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
}

func (c *Client) get(what Selection) *rest.Request {
	root, gvr := "/api", what.Resource
	if gvr.Group != "" {
		root = path.Join("/apis", gvr.Group)
	}
	request := c.rest.Get().AbsPath(root, gvr.Version, gvr.Resource)
	if what.Fields != "" {
		request = request.Param("fieldSelector", what.Fields)
	}
	return request
}

func (c *Client) page(ctx context.Context, what Selection, next string) (page, error) {
	request := c.get(what).Param("limit", pageSize).Timeout(pageTimeout)
	if next != "" {
		request = request.Param("continue", next)
	}
	return readPage(ctx, request)
}

func readPage(ctx context.Context, request *rest.Request) (page, error) {
	result := request.Do(ctx)
	// Error, unlike Raw, carries the server's own explanation of a refusal.
	if err := result.Error(); apierrors.IsNotFound(err) {
		return page{}, ErrNotServed
	} else if err != nil {
		return page{}, err
	}
	body, _ := result.Raw()
	var p page
	if err := json.Unmarshal(body, &p); err != nil {
		return page{}, fmt.Errorf("the reply is not a Kubernetes list: %w", err)
	}
	return p, nil
}
