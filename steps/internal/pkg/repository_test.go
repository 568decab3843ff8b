package pkg

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func (f fixture) vendor() *Repository {
	return &Repository{Name: "vendor", URL: step.Text{Value: f.repo.URL}, Key: &step.TextOrRef{Ref: &content.Ref{Origin: content.Host, Path: f.repo.KeyFile}}}
}

func newKey(t *testing.T) (public, private []byte) {
	entity, err := openpgp.NewEntity("test", "", "test@example.com", &packet.Config{RSABits: 2048})
	if err != nil {
		t.Fatal(err)
	}
	var publicText, privateText bytes.Buffer
	if entity.Serialize(&publicText) != nil || entity.SerializePrivate(&privateText, nil) != nil {
		t.Fatal("cannot write the key")
	}
	return publicText.Bytes(), privateText.Bytes()
}

// trustsOnlyItsKey installs from a repository once it has the right key, and not before.
func trustsOnlyItsKey(f fixture, vendor *Repository) {
	f.repo.Publish(built{Name: "t-app", Version: "1-1"})
	wrong, _ := newKey(f.t)
	other := *vendor
	other.Key = &step.TextOrRef{Text: string(wrong)}
	for _, r := range []*Repository{&other, vendor} {
		if change, err := f.Take(f.t.Context(), r, f.Turn(r)); err != nil || change == "" {
			f.t.Fatalf("got change %q and error %v", change, err)
		}
		if r == &other {
			f.Fails(&Package{Name: "t-app"}, "")
			f.holds()
		}
	}
	f.Converge(&Package{Name: "t-app"}, "create; version absent>installed")
	f.holds("t-app=1-1")
	f.Proc.Env = []string{"PATH=" + os.DevNull}
	f.Converge(vendor, "")
	f.Proc.Env = nil
}

func TestAptRepository(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		vendor := f.vendor()
		vendor.Suites = []string{"./"}
		f.Fails(vendor, "Conflicting values set for option Signed-By")
		vendor.Priority = new(700)
		f.Sh(`test ! -e "$1"; rm "$2"`, vendor.aptKey(), f.repo.SourceFile)
		trustsOnlyItsKey(f, vendor)
		f.Expect(`apt-cache policy t-app | grep -c '\* 1-1 700$'`, "1")

		vendor.Priority, vendor.URL.Value = nil, strings.Replace(f.repo.URL, "//", "//ann:hunter2@", 1)
		f.Converge(vendor, "update; source differs>as declared, in "+vendor.aptSource()+"; priority "+vendor.aptPin()+">absent")
		f.Expect(`stat -c %a "$1"`, "600", vendor.aptSource())

		f.Converge(&Repository{Name: "main", URL: step.Text{Value: "file:/srv/none"}}, "create; source >/etc/apt/sources.list.d/main.sources")
		f.Expect(`apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' | grep none | sort -u`, "file:/srv/none/ bookworm main")

		f.Converge(f.Orphan(RepositoryKind(), vendor, true), "remove; source "+vendor.aptSource()+">absent; key "+vendor.aptKey()+">absent")
		f.Expect("find /etc/apt -name '*vendor*'", "")
	})
}

func TestDNFRepository(t *testing.T) {
	in(t, withDNF, func(_ *testing.T, f fixture) {
		f.Sh(`rm "$1"`, f.repo.SourceFile)
		vendor := f.vendor()
		vendor.Priority, vendor.Options = new(10), map[string]string{"name": "Vendor's 100% $releasever"}
		trustsOnlyItsKey(f, vendor)
		f.Expect(`dnf --color=never repolist | grep -c "^vendor  *Vendor's 100% 9"`, "1")
	})
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	first, private := newKey(t)
	second, _ := newKey(t)
	want, err := armourKeys(append(bytes.Clone(first), second...))
	if keys, _ := openpgp.ReadArmoredKeyRing(bytes.NewReader(want)); err != nil || len(keys) != 1 || bytes.Count(want, []byte("-----BEGIN")) != 2 {
		t.Fatalf("want a block for each key, got %v and\n%s", err, want)
	}
	text := string(want)
	for name, variant := range map[string]string{
		"armoured": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "byte-order mark": "\ufeff" + text,
		"indented": "  " + strings.ReplaceAll(text, "\n", "\n  "), "with a preface": "pub rsa2048\n\n" + strings.TrimSpace(text),
	} {
		if got, err := armourKeys([]byte(variant)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %v and\n%s", name, err, got)
		}
	}
	for wrong, cause := range map[string]string{"": "no OpenPGP", "<html>Not found</html>": "no OpenPGP", text[:300]: "key", string(private): "private key"} {
		if _, err := armourKeys([]byte(wrong)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.30q: got %v, want %q", wrong, err, cause)
		}
	}
}

func TestRepositoryValuesStayInTheirField(t *testing.T) {
	h, address := steptest.NewHost(t), step.Text{Value: "https://example.com/debian"}
	h.Refuses(&Repository{Name: "../x", URL: address}, "name")
	h.Refuses(&Repository{Name: "x"}, "url")
	h.Refuses(&Repository{Name: "x", URL: step.Text{Value: "deb https://example.com stable main"}}, "url")
	h.Refuses(&Repository{Name: "x", URL: step.Text{Value: "example.com/debian"}}, "url")
	h.Refuses(&Repository{Name: "x", URL: address, Suites: []string{"a\nTrusted: yes"}}, "suites")
	h.Refuses(&Repository{Name: "x", URL: address, Suites: []string{"./"}, Components: []string{"main"}}, "components")
	h.Refuses(&Repository{Name: "x", URL: address, Options: map[string]string{"a": "b\ngpgcheck=0"}}, "options")
	h.Refuses(&Repository{Name: "x", URL: address, Options: map[string]string{"GPGCheck": "0"}}, "options")
	h.Refuses(&Repository{Name: "x", URL: address, Key: &step.TextOrRef{Text: "not a key"}}, "key")
}

func TestAPriorityReachesNoOtherRepositoryOnItsServer(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.Sh(`for suite in base extra; do
				mkdir -p /tmp/shared/dists/$suite/main/binary-amd64 /tmp/shared/$suite; cd /tmp/shared
				cp "$1" $suite; apt-ftparchive packages $suite >dists/$suite/main/binary-amd64/Packages
				apt-ftparchive -o APT::FTPArchive::Release::Codename=$suite release dists/$suite >Release; mv Release dists/$suite
			done
			echo 'deb [ trusted=yes ] file:/tmp/shared base main' >/etc/apt/sources.list.d/base.list`, f.repo.Build(built{Name: "t-lib", Version: "1-1"}))
		extra := &Repository{Name: "extra", URL: step.Text{Value: "file:/tmp/shared"}, Suites: []string{"extra"}, Trusted: true, Priority: new(200)}
		f.Converge(extra, "create; priority >"+extra.aptPin()+"; source >"+extra.aptSource())
		f.Expect(`apt-get update >/dev/null 2>&1; apt-cache policy t-lib | awk '/shared/ { print $1, $3 }' | sort`, "200 extra/main\n500 base/main")

		f.Fails(&Repository{Name: "other", URL: step.Text{Value: "file:/tmp/other"}, Suites: []string{"extra"}, Priority: new(900)}, "this repository alone")
	})
}

func TestAMetalinkStandsForTheURL(t *testing.T) {
	r := &Repository{Name: "x", Options: map[string]string{"metalink": "https://example.com/m"}}
	if text := string(r.dnfText()); r.Validate() != nil || strings.Contains(text, "baseurl") || !strings.Contains(text, "\nmetalink=https") {
		t.Errorf("got %v and\n%s", r.Validate(), text)
	}
}
