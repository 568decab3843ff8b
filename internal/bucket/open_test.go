package bucket

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

func open(t *testing.T, access Access) *Client {
	t.Helper()
	client, err := access.Open("acme")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"s3://acme": "acme ", "S3://acme/": "acme ", "s3://acme/a/b%20/": "acme a/b%20/",
		"s3://": "is not the name", "s3://key:hidden@acme/a": "names only a bucket", "s3://acme/a?key=hidden": "names only a bucket",
		"acme/a": "must have the form",
	} {
		location, err := ParseURL(text)
		if err == nil && location.Bucket+" "+location.Prefix() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden")) {
			t.Errorf("%s gives %+v (%v), want %q", text, location, err, want)
		}
	}
}

// Opening connects to nothing.
func TestTheEndpointDefaultsToAWS(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"https://s3.amazonaws.com": nil,
		"http://127.0.0.1:1":       {"AWS_ENDPOINT_URL_S3": "http://127.0.0.1:1", "AWS_ENDPOINT_URL": "http://127.0.0.1:2"},
	} {
		if got := open(t, Access{Getenv: environment(t, env)}).Server(); got != want {
			t.Errorf("the endpoint is %s, want %s", got, want)
		}
	}
}

func TestWritesThroughAPrivateAuthority(t *testing.T) {
	ctx, server := t.Context(), s3test.Start(t, "acme")
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server.URL, "http://")}))
	defer front.Close()
	access := Access{Endpoint: front.URL, CAFile: filepath.Join(t.TempDir(), "ca.pem"), Getenv: environment(t, map[string]string{
		"AWS_ACCESS_KEY_ID": s3test.AccessKey, "AWS_SECRET_ACCESS_KEY": s3test.SecretKey,
	})}
	if err := os.WriteFile(access.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	client := open(t, access)
	if err := errors.Join(client.Put(ctx, "a", []byte("1")), client.Put(ctx, "a", []byte("2")), client.Put(ctx, "b", nil)); err != nil {
		t.Fatal(err)
	}
	if got := server.Get("acme", "a"); got != "2" {
		t.Errorf("a second Put left %q", got)
	}
	if err := errors.Join(client.Delete(ctx, "b"), client.Delete(ctx, "b")); err != nil {
		t.Fatal(err)
	}
	if objects, err := client.List(ctx, "", true); err != nil || len(objects) != 1 || time.Since(objects[0].Modified).Abs() > time.Hour {
		t.Errorf("the bucket holds %+v (%v)", objects, err)
	}
	access.CAFile = ""
	if err := open(t, access).Put(ctx, "c", nil); err == nil || !strings.Contains(err.Error(), "ca_file") {
		t.Errorf("an unknown authority gave %v", err)
	}
}

func TestTheMetadataServiceIsAskedOnlyForAnInstanceRole(t *testing.T) {
	// minio-go reads these itself, and they would lead it away from the mock.
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		t.Setenv(name, "")
	}
	var asked atomic.Int32
	var noRole, throttled atomic.Bool
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		switch {
		case throttled.Load():
			w.WriteHeader(http.StatusTooManyRequests)
		case r.Method == http.MethodPut:
			_, _ = fmt.Fprint(w, "ticket")
		case r.Header.Get("X-Aws-Ec2-Metadata-Token") != "ticket", noRole.Load():
			http.NotFound(w, r)
		case strings.HasSuffix(r.URL.Path, "/"):
			_, _ = fmt.Fprint(w, "web")
		default:
			_, _ = fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Expiration":%q}`,
				s3test.AccessKey, s3test.SecretKey, time.Now().Add(6*time.Hour).Format(time.RFC3339))
		}
	}))
	defer metadata.Close()
	ctx, server := t.Context(), s3test.Start(t, "acme")
	access := Access{
		Endpoint: server.URL, Secrets: new(secret.Known),
		Getenv: environment(t, map[string]string{"AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata.URL}),
	}
	if err := open(t, access).Put(ctx, "a", nil); err == nil || !strings.Contains(err.Error(), "or [s3] instance_role") || asked.Load() != 0 {
		t.Fatalf("without a role: %v, after %d requests for keys", err, asked.Load())
	}
	access.InstanceRole = true
	client := open(t, access)
	if err := errors.Join(client.Put(ctx, "a", nil), client.Put(ctx, "b", nil)); err != nil || asked.Load() != 3 {
		t.Fatalf("with a role: %v, after %d requests for keys", err, asked.Load())
	}
	if access.Secrets.Redact(s3test.SecretKey) == s3test.SecretKey {
		t.Error("the role's key is not known as a secret")
	}
	noRole.Store(true)
	if err := open(t, access).Put(ctx, "a", nil); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "has a role") {
		t.Errorf("on an instance without a role: %v", err)
	}
	throttled.Store(true)
	if err := open(t, access).Put(ctx, "a", nil); !transfer.IsOutage(err) || errors.Is(err, fs.ErrPermission) {
		t.Errorf("when the service throttles: %v", err)
	}
}
