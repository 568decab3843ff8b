package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const metadataTimeout = 5 * time.Second

// An instanceRole gets keys from the cloud's metadata service, and renews them
// before they expire. It alone may contact that address, and uses no proxy.
type instanceRole struct {
	credentials.IAM
	secrets *secret.Known
}

func newInstanceRole(getenv func(string) string, secrets *secret.Known) *instanceRole {
	return &instanceRole{secrets: secrets, IAM: credentials.IAM{
		Endpoint: getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
		Client:   &http.Client{Timeout: metadataTimeout, Transport: metadataTransport{&http.Transport{DisableKeepAlives: true}}},
	}}
}

// RetrieveWithCredContext is what minio-go calls of a credentials.Provider.
func (r *instanceRole) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := r.IAM.RetrieveWithCredContext(cc)
	if err == nil {
		r.secrets.Add(value.SecretAccessKey)
		r.secrets.Add(value.SessionToken)
		return value, nil
	}
	cause := fmt.Errorf("cannot get the keys of instance_role: %w", transfer.WithoutURL(err))
	if errors.As(err, new(net.Error)) {
		return value, &transfer.Outage{Cause: cause}
	}
	return value, &refusal{text: cause.Error() + "; check that the instance has a role", kind: fs.ErrPermission}
}

// A metadataTransport tells a service that throttles from one that has no role.
type metadataTransport struct{ http.RoundTripper }

func (t metadataTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil && transfer.StatusError(response.StatusCode).Temporary() {
		_ = response.Body.Close()
		return nil, transfer.StatusError(response.StatusCode)
	}
	return response, err
}
