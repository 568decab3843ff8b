package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// connect fills in the server and, unless c names another, the bucket acme.
func connect(t *testing.T, server *s3test.Server, c Config) *Client {
	t.Helper()
	getenv := environment(t, nil)
	transport := transfer.New(getenv, transfer.Deadlines{})
	t.Cleanup(transport.Close)
	if c.URL = server.URL; c.Name == "" {
		c.Name = "acme"
	}
	client, err := New(c, transport, getenv, new(secret.Known))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func signed() Config { return Config{AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey} }

func TestGet(t *testing.T) {
	server := s3test.Start(t, "acme", "public")
	server.Publish("public")
	for _, c := range []Config{
		{Name: "acme", AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey + "\n"}, // finds the region
		{Name: "public"},
	} {
		const key = "é/a b+c%20?.txt"
		server.Put(c.Name, key, "text")
		client := connect(t, server, c)
		body, object, err := client.Get(t.Context(), key, "")
		if err != nil {
			t.Fatalf("%s: %v", c.Name, err)
		}
		data, err := io.ReadAll(body)
		if err = errors.Join(err, body.Close()); err != nil || string(data) != "text" {
			t.Errorf("%s: got %q, %v", c.Name, data, err)
		}
		if _, _, err := client.Get(t.Context(), key, object.ETag); !errors.Is(err, ErrNotModified) {
			t.Errorf("%s: with the same ETag: %v", c.Name, err)
		}
		if listed, err := client.List(t.Context(), "é/", false); err != nil || len(listed) != 1 || listed[0] != object {
			t.Errorf("%s: listed %v, %v; want %v", c.Name, listed, err, object)
		}
	}
}

func TestRefusals(t *testing.T) {
	server := s3test.Start(t, "acme")
	for want, c := range map[string]Config{
		"secret key is wrong":          {AccessKey: s3test.AccessKey, SecretKey: "hunter2"},
		"does not know the access key": {AccessKey: "hunter2", SecretKey: s3test.SecretKey},
		"denied without keys":          {},
		`has no bucket "amce"`:         {Name: "amce", AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey},
		s3test.Region:                  {Region: "us-west-2", AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey},
	} {
		client := connect(t, server, c)
		_, _, getErr := client.Get(t.Context(), "key", "")
		_, listErr := client.List(t.Context(), "", true)
		for _, err := range []error{getErr, listErr} {
			text := fmt.Sprint(err)
			if !strings.Contains(text, want) || transfer.IsOutage(err) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("got %v; want a refusal with %q", err, want)
			}
			for _, key := range []string{"hunter2", s3test.AccessKey, s3test.SecretKey} {
				if strings.Contains(text, key) {
					t.Errorf("%q shows a key", text)
				}
			}
		}
	}
}

func TestEchoedKeyIsMasked(t *testing.T) {
	server := s3test.Start(t)
	server.Fail(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusBadRequest)
	})
	_, err := connect(t, server, signed()).List(t.Context(), "", true)
	if text := fmt.Sprint(err); !strings.Contains(text, "Credential="+secret.Placeholder) {
		t.Errorf("got %s", text)
	}
}

func TestOutageWhileAskingTheRegion(t *testing.T) {
	server := s3test.Start(t)
	server.Fail(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if _, _, err := connect(t, server, signed()).Get(t.Context(), "key", ""); !transfer.IsOutage(err) {
		t.Errorf("got %v", err)
	}
}

func TestCancelledListingIsNotEmpty(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := connect(t, s3test.Start(t, "acme"), signed()).List(ctx, "", true); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAListingIsWholeOrAnError(t *testing.T) {
	server := s3test.Start(t, "acme")
	want := []string{"a b", "a+b", "c%2F", "d/e"}
	for _, key := range want {
		server.Put("acme", key, "text")
	}
	server.Put("acme", "d/", "")
	client, pagesOfOne := connect(t, server, signed()), minio.ListObjectsOptions{Recursive: true, MaxKeys: 1}
	objects, err := client.list(t.Context(), pagesOfOne, maxListing)
	if err != nil || !slices.EqualFunc(objects, want, func(object Object, key string) bool { return object.Key == key }) {
		t.Errorf("listed %v, %v", objects, err)
	}
	server.Before(func(r *http.Request) {
		if r.URL.Query().Has("continuation-token") {
			panic(http.ErrAbortHandler)
		}
	})
	if objects, err := client.list(t.Context(), pagesOfOne, maxListing); objects != nil || !transfer.IsOutage(err) {
		t.Errorf("without the second page: %v, %v", objects, err)
	}
}
