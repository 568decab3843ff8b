package bucket

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// A regionalAPI signs for one region. With none, it first asks the server.
type regionalAPI struct {
	*minio.Core
	region string
}

func (c *Client) useRegion(region string) error {
	api, err := minio.NewCore(c.endpoint.Host, &minio.Options{
		Creds:      c.signer,
		Secure:     c.endpoint.Scheme == "https",
		Region:     region,
		Transport:  responseFilter{c.transport},
		MaxRetries: 1, // the transport retries, and knows when not to
	})
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", c.endpoint, err)
	}
	c.keepEndpoint(api)
	c.api.Store(&regionalAPI{Core: api, region: region})
	return nil
}

// keepEndpoint stops minio-go from replacing a named Amazon endpoint with the dual-stack one
// of the bucket's region, which a firewall or a VPC endpoint may not allow.
func (c *Client) keepEndpoint(api *minio.Core) {
	api.SetS3EnableDualstack(c.defaultEndpoint || strings.Contains(c.endpoint.Host, "dualstack"))
	// The global endpoint serves one region only, so that one still leads to the bucket's.
	// For any other, this setter is minio-go's only way to fix the host. It refuses a
	// bucket with a dot in its name, which thus goes to the region's usual name.
	if s3utils.GetRegionFromURL(*c.endpoint) != "" && !strings.Contains(c.name, ".") {
		api.SetS3TransferAccelerate(c.endpoint.Host)
	}
}

// Region returns the bucket's region. Once any call has succeeded, that needs no request.
func (c *Client) Region(ctx context.Context) (region string, err error) {
	err = c.inRegion(func(api *minio.Core) (err error) {
		region, err = api.GetBucketLocation(ctx, c.name)
		return err
	})
	return region, c.explain(err)
}

// inRegion tries once more after a refusal that names another region. Keys that
// may not ask for the region learn it in no other way: minio-go takes them to
// us-east-1, and does not heed the 301 with which Amazon answers there.
func (c *Client) inRegion(request func(*minio.Core) error) error {
	api := c.api.Load()
	err := request(api.Core)
	response := minio.ToErrorResponse(err)
	mayBeRegion := isRedirect(response) || response.StatusCode == http.StatusBadRequest || response.Code == minio.AccessDenied
	if !c.detectsRegion || !mayBeRegion || response.Region == "" || response.Region == api.region {
		return err
	}
	if err := c.useRegion(response.Region); err != nil {
		return err
	}
	return request(c.api.Load().Core)
}

func isRedirect(response minio.ErrorResponse) bool {
	return response.StatusCode == http.StatusMovedPermanently || response.StatusCode == http.StatusTemporaryRedirect
}
