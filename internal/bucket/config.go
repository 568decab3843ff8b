package bucket

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// Config says where a bucket is.
type Config struct {
	// URL is a host, reached by HTTPS, or a URL with scheme and port.
	URL  string
	Name string
	// Region, if empty, is asked of the server once for each Client.
	Region string
	// AccessKey and SecretKey, if empty, come from the environment.
	AccessKey, SecretKey string
}

// Endpoint checks c, without any I/O, and returns its server's URL.
func (c Config) Endpoint() (*url.URL, error) {
	endpoint, err := parseEndpoint(strings.TrimSpace(c.URL))
	switch {
	case err != nil:
		return nil, err
	case c.Name == "":
		return nil, errors.New("name is required: the bucket's name on the server")
	case s3utils.CheckValidBucketName(c.Name) != nil:
		return nil, fmt.Errorf("name %q is not valid: %w", c.Name, s3utils.CheckValidBucketName(c.Name))
	case c.SecretKey != "" && !transfer.Confidential(endpoint):
		return nil, transfer.ErrPlainHTTP
	}
	return endpoint, nil
}

// parseEndpoint never quotes text, which may hold a password by mistake.
func parseEndpoint(text string) (*url.URL, error) {
	if text == "" {
		return nil, errors.New("url is required: the server's host, such as s3.amazonaws.com")
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Hostname() == "", u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("url must be the server's host, or a URL such as https://HOST:PORT")
	case u.User != nil:
		return nil, errors.New("url must not hold credentials; set access_key and secret_key")
	case strings.Trim(u.Path, "/") != "", u.RawQuery != "":
		return nil, errors.New("url must name the server alone, with no path; the bucket goes in name")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}, nil
}
