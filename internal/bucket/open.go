package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const awsEndpoint = "s3.amazonaws.com"

// Access is the agent config's way to the bucket of an s3:// URL. Any field may
// be empty.
type Access struct {
	// Endpoint defaults to AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, and then AWS.
	Endpoint, Region string
	// InstanceRole asks the cloud's metadata service for keys if no others are found.
	InstanceRole bool
	// CAFile holds certificates to trust beside the system's.
	CAFile string
	// Getenv defaults to os.Getenv.
	Getenv func(string) string
	// Secrets learns the keys.
	Secrets *secret.Known
}

// Server returns the endpoint as it is written: a host, or a URL. Getenv must be set.
func (a Access) Server() string { return cmp.Or(a.namedServer(), awsEndpoint) }

func (a Access) namedServer() string {
	return cmp.Or(a.Endpoint, a.Getenv("AWS_ENDPOINT_URL_S3"), a.Getenv("AWS_ENDPOINT_URL"))
}

// Open returns a client with connections of its own, which must be closed. It
// connects to nothing.
func (a Access) Open(name string) (*Client, error) {
	if a.Getenv == nil {
		a.Getenv = os.Getenv
	}
	server := a.Server()
	if _, err := parseEndpoint(server); err != nil {
		return nil, errors.New("the S3 endpoint must be a host, or a URL such as https://HOST:PORT, with no path or credentials")
	}
	transport := transfer.New(a.Getenv, transfer.Deadlines{})
	if a.CAFile != "" {
		certificates, err := os.ReadFile(a.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read ca_file: %w", err)
		}
		if !transport.Trust(string(certificates)) {
			return nil, fmt.Errorf("cannot use ca_file: %s holds no PEM certificate", a.CAFile)
		}
	}
	secrets := cmp.Or(a.Secrets, new(secret.Known))
	client := &Client{name: name, transport: transport, inAgentConfig: true, defaultEndpoint: a.namedServer() == ""}
	var role *instanceRole
	if a.InstanceRole {
		role = newInstanceRole(a.Getenv, secrets)
	}
	if err := client.configure(Config{URL: server, Name: name, Region: a.Region}, a.Getenv, secrets, role); err != nil {
		return nil, err
	}
	return client, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.transport.Close() }
