package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A refusal is a server's definite answer. kind is the fs error that it matches, if any.
type refusal struct {
	text string
	kind error
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }

func (c *Client) explain(err error) error {
	response, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return transfer.WithoutURL(err)
	}
	text, kind := c.describe(response)
	return &refusal{text: text, kind: kind}
}

func (c *Client) describe(r minio.ErrorResponse) (text string, kind error) {
	switch {
	case r.Code == minio.NoSuchKey:
		return fmt.Sprintf("bucket %q has no such object", c.name), fs.ErrNotExist
	case r.Code == minio.NoSuchBucket:
		// Not fs.ErrNotExist: a mistyped bucket must not pass for an empty one.
		return fmt.Sprintf("%s has no bucket %q; check name and url", c.api.EndpointURL().Host, c.name), nil
	case r.Code == minio.InvalidAccessKeyID, r.Code == "XAdminUserNotFound": // the second is versitygw's
		return "the server does not know the access key; check " + c.keys.from, fs.ErrPermission
	case r.Code == minio.SignatureDoesNotMatch:
		return "the secret key is wrong (SignatureDoesNotMatch); check " + c.keys.from, fs.ErrPermission
	case r.Code == "RequestTimeTooSkewed":
		return "this host's clock is too far from the server's (RequestTimeTooSkewed); set the time", nil
	case r.Region != "" && (r.StatusCode == http.StatusMovedPermanently || r.Code == minio.AuthorizationHeaderMalformed):
		return fmt.Sprintf("bucket %q is in region %q; check region and url", c.name, r.Region), nil
	case r.Code == minio.AccessDenied && c.keys.access == "":
		return fmt.Sprintf("access to bucket %q is denied without keys: %s", c.name, c.keys.from), fs.ErrPermission
	case r.Code == minio.AccessDenied:
		return fmt.Sprintf("access to bucket %q is denied to the keys in %s; check the bucket's policy, and that the object exists", c.name, c.keys.from), fs.ErrPermission
	}
	// Some servers echo the request's credentials.
	var own secret.Known
	own.Add(c.keys.access)
	own.Add(c.keys.secret)
	own.Add(c.keys.token)
	return fmt.Sprintf("the server answered %.300q", own.Redact(r.Code+": "+r.Message)), nil
}
