// Package bucket reads and writes S3 buckets: it owns endpoints, the search for keys, and
// errors that a person can act on. It keeps no cache, and does not know what
// the objects are for. A [Store] is the place that hosts share, which may also be a folder.
package bucket

import (
	"net/url"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A Client uses one bucket, and is safe for concurrent use. Its errors hold no
// key. A missing object matches fs.ErrNotExist, a refusal fs.ErrPermission, and
// a server that is down satisfies transfer.IsOutage.
type Client struct {
	endpoint  *url.URL
	signer    *credentials.Credentials
	transport *transfer.Transport
	name      string
	keys      keys
	api       atomic.Pointer[regionalAPI]
	// detectsRegion says that neither the config nor the endpoint names the region.
	detectsRegion bool
	// defaultEndpoint says that nobody named the endpoint.
	defaultEndpoint bool
	// inAgentConfig says which settings an error should point at.
	inAgentConfig bool
}

// New finds the bucket's keys and adds them to secrets. It connects to nothing.
func New(c Config, transport *transfer.Transport, getenv func(string) string, secrets *secret.Known) (*Client, error) {
	client := &Client{name: c.Name, transport: transport}
	if err := client.configure(c, getenv, secrets, nil); err != nil {
		return nil, err
	}
	return client, nil
}

// configure falls back on role, if there is one, when it finds no keys.
func (c *Client) configure(config Config, getenv func(string) string, secrets *secret.Known, role *instanceRole) error {
	endpoint, err := config.Endpoint()
	if err != nil {
		return err
	}
	if c.keys, err = findKeys(config, endpoint, getenv); err != nil {
		return err
	}
	// Not the access key: it is often a word such as "admin", and masking that
	// would garble every message. This package never prints it.
	secrets.Add(c.keys.secret)
	secrets.Add(c.keys.token)
	signer := credentials.NewStaticV4(c.keys.access, c.keys.secret, c.keys.token)
	if role != nil && c.keys.access == "" && transfer.Confidential(endpoint) {
		signer, c.keys = credentials.New(role), keys{from: "instance_role", role: role}
	}
	c.endpoint, c.signer = endpoint, signer
	c.detectsRegion = config.Region == "" && s3utils.GetRegionFromURL(*endpoint) == ""
	return c.useRegion(config.Region)
}

// Server returns the endpoint's URL.
func (c *Client) Server() string { return c.endpoint.String() }
