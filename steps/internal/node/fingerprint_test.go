package node

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// If this fails, an upgrade would replace or lose every node in a fleet.
func TestFingerprintsAndNamesNeverChange(t *testing.T) {
	host := &step.Host{Key: secret.Key("key"), StateDir: "/var/lib/hpt-agent"}
	n := &Node{
		Env:          map[string]string{"A": "1"},
		Ports:        []Port{{Target: 80, Published: new(8080), Protocol: "tcp", Exposure: "host"}},
		Connections:  []Connection{{Type: "ssh", User: "ann", Password: "not stamped"}},
		Provisioners: []Provisioner{{Type: "exec", Program: step.Text{Value: "true"}}},
		Provider:     Providers{Docker: &DockerProvider{Command: []string{}, Binds: []string{"/a:/b"}}},
	}
	from := imageRefs{image: imageRef{field: "image", declared: &Image{Source: step.Located{Text: "app:1"}}, found: driver.Image{ID: "sha256:1"}}}
	const want = "connection=b4f5280774df49fe env=4c429644b3b2ee66 image=24073909ead805ca image#content=5e7e7cba1d49e6c8 key=fe090fc70d3d581a " +
		"port=d2d5dffbb3a8453d provider.docker.binds=e7efb20e1d0ead5a provider.docker.command=70b0fdb9fe45fc9c provisioner=243f560ab58551e6"
	if diffs := n.differences(parseFingerprint(want), n.fingerprint(host, from)); diffs != nil {
		t.Errorf("a node of the first release would be replaced for %+v", diffs)
	}
	n.Connections[0].Password = "rotated"
	if diffs := n.differences(parseFingerprint(want), n.fingerprint(host, from)); diffs != nil {
		t.Errorf("a new password changes %+v", diffs)
	}
	if got := nameOf(host, `module.lab.sysbox_node.web["Zürich, a name far too long for a domain"]`); got != "hpt-web-z-rich-a-name-far-too-long-fo-947fbb0c36" {
		t.Errorf("got name %q", got)
	}
}

// A password such as "postgres" may come to be a part of any path.
func TestCopyOfABindStaysPut(t *testing.T) {
	host := &step.Host{StateDir: "/state", Content: &content.Store{}, Secrets: &secret.Known{}}
	host.Secrets.Add("postgres")
	if got := mirrorOf(host, "./postgres/").Dest(); got != "/state/nodes/binds/a942b37ccfaf5a813b14/content" {
		t.Errorf("got %q", got)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"512": 512, "512M": 512, "512MB": 512, "512 MiB": 512, "2G": 2048, "2gb": 2048, "2GiB": 2048,
		"0": 0, "-1": 0, "1.5G": 0, "G": 0, "64K": 0, "5B": 0, "99999999999999999999": 0,
	} {
		if got, err := parseSize(text); got != want*mebibyte || (err == nil) != (want != 0) {
			t.Errorf("%q: got %d bytes and error %v, want %d MiB", text, got, err, want)
		}
	}
}
