package bucket

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
)

// listingStart is how much of a listing may come before the name of its root.
const listingStart = 512

var errNoListing = errors.New("the server's answer is no S3 listing; check the endpoint, and any login page or proxy on the way")

// A responseFilter stands between a server and minio-go, which is too strict
// about an object's headers and too lax about listings.
type responseFilter struct{ http.RoundTripper }

func (f responseFilter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// S3 returns what the uploader wrote, such as "0", and minio-go refuses all but a date.
	response.Header.Del("Expires")
	// A cache may weaken an ETag, which then is not the one in the listing.
	if etag, weak := strings.CutPrefix(response.Header.Get("ETag"), "W/"); weak {
		response.Header.Set("ETag", etag)
	}
	if response.StatusCode == http.StatusOK && request.URL.Query().Has("list-type") {
		if err := checkListing(response); err != nil {
			_ = response.Body.Close()
			return nil, err
		}
	}
	return response, nil
}

// checkListing keeps any other well-formed page from passing for an empty listing.
func checkListing(response *http.Response) error {
	body := bufio.NewReader(response.Body)
	start, err := body.Peek(listingStart)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Contains(start, []byte("ListBucket")) && !bytes.Contains(start, []byte("ListObjects")) {
		return errNoListing
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return nil
}
