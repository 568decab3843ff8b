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

// An answerFilter stands between a server and minio-go, which is too strict
// about an object's headers and too lax about listings.
type answerFilter struct{ http.RoundTripper }

func (f answerFilter) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := f.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// S3 returns what the uploader wrote, such as "0", and minio-go refuses all but a date.
	answer.Header.Del("Expires")
	// A cache may weaken an ETag, which then is not the one in the listing.
	if etag, weak := strings.CutPrefix(answer.Header.Get("ETag"), "W/"); weak {
		answer.Header.Set("ETag", etag)
	}
	if answer.StatusCode == http.StatusOK && request.URL.Query().Has("list-type") {
		if err := checkListing(answer); err != nil {
			_ = answer.Body.Close()
			return nil, err
		}
	}
	return answer, nil
}

// checkListing keeps any other well-formed page from passing for an empty listing.
func checkListing(answer *http.Response) error {
	body := bufio.NewReader(answer.Body)
	start, err := body.Peek(listingStart)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Contains(start, []byte("ListBucket")) && !bytes.Contains(start, []byte("ListObjects")) {
		return errNoListing
	}
	answer.Body = struct {
		io.Reader
		io.Closer
	}{body, answer.Body}
	return nil
}
