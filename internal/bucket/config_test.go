package bucket

import (
	"fmt"
	"strings"
	"testing"
)

func TestEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"S3.example":                    "https://s3.example <nil>",
		"s3.example:9000":               "https://s3.example:9000 <nil>",
		"http://127.0.0.1:9000/":        "http://127.0.0.1:9000 <nil>",
		"http://[::1]:9000":             "http://[::1]:9000 <nil>",
		"":                              "url is required",
		"s3://acme":                     "must be the server's host",
		"s3.example/acme":               "the bucket goes in name",
		"https://me:hunter2@s3.example": "must not hold credentials",
		"http://s3.example":             "never sent over plain HTTP",
	} {
		endpoint, err := Config{URL: text, Name: "acme", AccessKey: "a", SecretKey: "s"}.Endpoint()
		if got := fmt.Sprint(endpoint, err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %s; want %s", text, got, want)
		}
	}
}
