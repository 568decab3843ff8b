// Package s3test runs a real S3 server, versitygw, on loopback for tests. The
// server checks signatures. The package knows nothing of the agent.
package s3test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// What every Server accepts.
const (
	AccessKey = "test-access-id"
	SecretKey = "test-signing-secret"
	Region    = "eu-test-1"
)

// A Server is versitygw behind a proxy that records requests and can fail them.
type Server struct {
	// URL is the proxy's, as http://127.0.0.1:PORT.
	URL string

	t     *testing.T
	admin *minio.Client // passes the proxy by

	mu       sync.Mutex
	requests []string
	fault    http.HandlerFunc
	before   func(*http.Request)
}

// Start runs a server with the given empty buckets until the test ends.
func Start(t *testing.T, buckets ...string) *Server {
	t.Helper()
	address := launch(t)
	admin, err := minio.New(address, &minio.Options{
		Creds:     credentials.NewStaticV4(AccessKey, SecretKey, ""),
		Region:    Region,
		Transport: &http.Transport{},
	})
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, admin: admin}
	for _, name := range buckets {
		s.must(admin.MakeBucket(t.Context(), name, minio.MakeBucketOptions{Region: Region}))
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before, fault := s.record(r)
		if before != nil {
			before(r)
		}
		if fault != nil {
			fault(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	s.URL = front.URL
	return s
}

// Put writes an object.
func (s *Server) Put(bucket, key, text string) {
	s.t.Helper()
	options := minio.PutObjectOptions{DisableContentSha256: true}
	_, err := s.admin.PutObject(s.t.Context(), bucket, key, bytes.NewReader([]byte(text)), int64(len(text)), options)
	s.must(err)
}

// Get returns what an object holds.
func (s *Server) Get(bucket, key string) string {
	s.t.Helper()
	object, err := s.admin.GetObject(s.t.Context(), bucket, key, minio.GetObjectOptions{})
	s.must(err)
	defer object.Close()
	data, err := io.ReadAll(object)
	s.must(err)
	return string(data)
}

// Keys lists the objects under a prefix, in order.
func (s *Server) Keys(bucket, prefix string) []string {
	s.t.Helper()
	var keys []string
	for entry := range s.admin.ListObjectsIter(s.t.Context(), bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		s.must(entry.Err)
		keys = append(keys, entry.Key)
	}
	return keys
}

// Remove deletes an object.
func (s *Server) Remove(bucket, key string) {
	s.t.Helper()
	s.must(s.admin.RemoveObject(s.t.Context(), bucket, key, minio.RemoveObjectOptions{}))
}

// Publish lets anyone read and list a bucket.
func (s *Server) Publish(bucket string) {
	s.t.Helper()
	arn := "arn:aws:s3:::" + bucket
	policy := `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*",` +
		`"Action":["s3:GetObject","s3:ListBucket"],"Resource":["` + arn + `","` + arn + `/*"]}]}`
	s.must(s.admin.SetBucketPolicy(s.t.Context(), bucket, policy))
}

// Requests returns what reached URL since the last call, each as "GET /bucket/key?query".
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// Fail has fault answer in the server's place. Nil ends that.
func (s *Server) Fail(fault http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// Before has do called ahead of each request, which then goes on. Nil ends that.
func (s *Server) Before(do func(*http.Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = do
}

func (s *Server) record(r *http.Request) (before func(*http.Request), fault http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
	return s.before, s.fault
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("cannot prepare the S3 server: %v", err)
	}
}

// launch starts versitygw and returns its address once it listens.
func launch(t *testing.T) string {
	t.Helper()
	program, address := Program(t), freeAddress(t)
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, "--access", AccessKey, "--secret", SecretKey, "--region", Region,
		"--port", address, "--quiet", "--keep-alive", "posix", "--sidecar", t.TempDir(), t.TempDir())
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // killed when the test's context ends
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for deadline := time.After(time.Minute); ; {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			_ = conn.Close()
			return address
		}
		select {
		case <-ended:
			t.Fatalf("versitygw ended at its start:\n%s", &output)
		case <-deadline:
			t.Fatal("versitygw did not listen within a minute")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Program returns the path of versitygw, for a test that brings it into a test host.
func Program(t *testing.T) string {
	t.Helper()
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	tools := filepath.Join(cache, "hpt-agent", "tools")
	for _, name := range []string{"versitygw", filepath.Join(tools, "versitygw")} {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	testhost.Skip(t, "versitygw is missing: GOBIN="+tools+" go install github.com/versity/versitygw/cmd/versitygw@v1.8.0")
	return ""
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
