package transfer

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func noEnv(string) string { return "" }

func get(ctx context.Context, transport *Transport, address string) (string, error) {
	defer transport.Close()
	body, err := transport.Get(ctx, address, nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func TestOnlyAnOutageIsTriedAgain(t *testing.T) {
	for status, outage := range map[int]bool{403: false, 404: false, 501: false, 429: true, 503: true} {
		var tries atomic.Int32
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			tries.Add(1)
			w.WriteHeader(status)
		})
		_, err := get(t.Context(), New(noEnv, Deadlines{Answer: time.Minute}), address)
		if !strings.Contains(fmt.Sprint(err), strconv.Itoa(status)) || IsOutage(err) != outage || (tries.Load() == 2) != outage {
			t.Errorf("%d: %v after %d tries", status, err, tries.Load())
		}
	}
}

func TestDeadlinesMeasureStalls(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		chunks, _ := strconv.Atoi(r.FormValue("chunks"))
		for range chunks {
			_, _ = io.WriteString(w, "x")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(50 * time.Millisecond)
		}
		if r.FormValue("then") == "hang" {
			<-r.Context().Done()
		}
	})
	for query, want := range map[string]string{
		"then=hang":          "no answer within 1s",
		"chunks=1&then=hang": "the transfer stalled for 1s",
		"chunks=30":          "<nil>",
	} {
		t.Run(query, func(t *testing.T) {
			t.Parallel()
			_, err := get(t.Context(), New(noEnv, Deadlines{Answer: time.Second, Stall: time.Second}), address+"?"+query)
			if fmt.Sprint(err) != want || IsOutage(err) != (err != nil) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestCancellingIsNoOutage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := get(ctx, New(noEnv, Deadlines{}), address); !errors.Is(err, context.Canceled) || IsOutage(err) {
		t.Errorf("got %v", err)
	}
}

func TestRedirectPassesOnNoCredentials(t *testing.T) {
	second := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip") // must not be undone
		_, _ = io.WriteString(w, "saw:"+r.Referer()+r.Header.Get("Authorization"))
	})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			http.Redirect(w, r, second, http.StatusFound)
		}
	})
	address := strings.Replace(first, "://", "://me:hunter2@", 1) + "?token=hunter2"
	if got, err := get(t.Context(), New(noEnv, Deadlines{}), address); err != nil || got != "saw:" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRedirectStaysOnTLS(t *testing.T) {
	plain := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	secure := httptest.NewTLSServer(http.RedirectHandler(plain, http.StatusFound))
	defer secure.Close()
	transport := New(noEnv, Deadlines{})
	transport.Trust(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	if _, err := get(t.Context(), transport, secure.URL); !strings.Contains(fmt.Sprint(err), "to plain HTTP") {
		t.Errorf("got %v", err)
	}
}

func TestProxy(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	transport := New(func(name string) string { return map[string]string{"http_proxy": proxy}[name] }, Deadlines{})
	// Loopback would pass a proxy by, so this is a name that only the proxy serves.
	const address = "http://files.invalid/app"
	if got, err := get(t.Context(), transport, address); err != nil || got != address {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := get(t.Context(), transport, "http://me:hunter2@files.invalid/app"); !errors.Is(err, ErrPlainHTTP) {
		t.Errorf("with credentials: %v", err)
	}
}

func TestCertificateIsChecked(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := get(t.Context(), New(noEnv, Deadlines{}), server.URL); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("got %v", err)
	}
}
