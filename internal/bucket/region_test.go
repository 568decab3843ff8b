package bucket

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

// This is how Amazon treats keys without s3:GetBucketLocation, outside us-east-1.
func TestKeysThatMayNotAskForTheRegionLearnIt(t *testing.T) {
	server := s3test.Start(t, "acme")
	for _, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest} {
		client := inFront(t, server, func(answer *http.Response) {
			if answer.Request.URL.Query().Has("location") {
				replace(answer, http.StatusForbidden, errorPage("AccessDenied", "Access Denied"))
			} else if !strings.Contains(answer.Request.Header.Get("Authorization"), s3test.Region) {
				replace(answer, status, errorPage("Elsewhere", "Use the bucket's endpoint"))
				answer.Header.Set("X-Amz-Bucket-Region", s3test.Region)
			}
		})
		text := http.StatusText(status)
		if err := client.Put(t.Context(), "key", []byte(text)); err != nil || server.Get("acme", "key") != text {
			t.Fatalf("after a %d: %v", status, err)
		}
		server.Requests()
		if region, err := client.Region(t.Context()); region != s3test.Region || server.Requests() != nil {
			t.Errorf("after a %d the region is %q (%v), or it was asked for again", status, region, err)
		}
	}
}
