package bucket

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type env = map[string]string

// environment has a home of its own, where a name such as .aws/config is a file.
func environment(t *testing.T, values env) func(string) string {
	t.Helper()
	home := t.TempDir()
	for name, text := range values {
		if !strings.HasPrefix(name, ".aws/") {
			continue
		}
		err := cmp.Or(os.MkdirAll(filepath.Join(home, ".aws"), 0o700), os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	return func(name string) string {
		if name == "HOME" {
			return home
		}
		return values[name]
	}
}

func TestFindKeys(t *testing.T) {
	const file = "\ufeff[default]\r\naws_access_key_id = file\r\naws_secret_access_key = s#1\r\n[ops]\r\naws_access_key_id=ops\r\naws_secret_access_key=s\r\naws_session_token=t"
	all := env{
		"AWS_ACCESS_KEY_ID": "aws", "AWS_SECRET_ACCESS_KEY": "s", "AWS_SESSION_TOKEN": "t",
		"DO_ACCESS_KEY_ID": "do", "DO_SECRET_ACCESS_KEY": "s", ".aws/credentials": file,
	}
	for _, c := range []struct {
		config Config
		env    env
		want   string
	}{
		{Config{AccessKey: "own", SecretKey: "s"}, all, "<own s >"},
		{Config{}, all, "<aws s t>"},
		{Config{URL: "nyc3.digitaloceanspaces.com"}, all, "<do s >"},
		{Config{URL: "http://s3.example"}, all, "<  > credentials are never sent"},
		{Config{}, env{"MINIO_ACCESS_KEY": "minio", "MINIO_SECRET_KEY": "s", "AWS_SESSION_TOKEN": "t"}, "<minio s >"},
		{Config{}, env{".aws/credentials": file}, "<file s#1 >"},
		{Config{}, env{".aws/credentials": file, "AWS_PROFILE": "ops"}, "<ops s t>"},
		{Config{}, env{".aws/config": "[profile x]\naws_access_key_id=x\naws_secret_access_key=s", "AWS_PROFILE": "x"}, "<x s >"},
		{Config{}, env{".aws/config": "[default]\ncredential_process = /bin/false x"}, "<  > the AWS profile"},
		{Config{}, nil, "<  > set access_key"},
		{Config{SecretKey: "hunter2"}, all, "secret_key is set but access_key is not"},
		{Config{}, env{"AWS_ACCESS_KEY_ID": "hunter2"}, "but AWS_SECRET_ACCESS_KEY is not"},
		{Config{}, env{".aws/credentials": "[default]\naws_access_key_id=hunter2"}, "but aws_secret_access_key is not"},
		{Config{}, env{".aws/credentials": "[default]\nhunter2\n"}, "has a line that"},
		{Config{}, env{".aws/credentials": file, "AWS_PROFILE": "typo"}, `AWS_PROFILE names "typo"`},
	} {
		endpoint, err := parseEndpoint(cmp.Or(c.config.URL, "s3.example"))
		if err != nil {
			t.Fatal(err)
		}
		found, err := findKeys(c.config, endpoint, environment(t, c.env))
		got := fmt.Sprintf("<%s %s %s> %s %v", found.access, found.secret, found.token, found.from, err)
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v with %v gives %s; want %s", c.config, c.env, got, c.want)
		}
	}
}
