package archive

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestANewVersionOpensNothingThatSomeoneClosed(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	deploy(t, h, a, "mkdir etc tmp shipped guard; echo 1 | tee env tool opened >filled; chmod 755 tool; chmod 600 opened filled; chmod 700 shipped guard")
	h.Sh("cd out/app; chmod 2750 .; chmod 700 etc; chmod 1777 tmp; chmod 640 env; chmod 750 tool; echo pw | tee filled guard/mine >local; chmod 600 local")
	for _, script := range []string{"echo 2 >local; chmod -R a+rX .", "echo 3 >local"} {
		deploy(t, h, a, script)
		h.Expect("cd out/app; stat -c '%n %a' . * | xargs", ". 2750 env 640 etc 700 filled 600 guard 700 local 600 opened 644 shipped 755 tmp 1777 tool 750")
	}
}

func TestAPrivateKeyIsUnpackedPrivate(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	deploy(t, h, a, `printf -- '-----BEGIN PRIVATE KEY-----\n%064d\n-----END PRIVATE KEY-----\n' 0 | tee a.key b.pem group.key >example.py; chmod 640 group.key`)
	h.Warned(`"a.key" and 1 more: a private key is closed`)
	h.Expect("cd out/app; stat -c %a * | xargs; chmod 644 b.pem", "600 600 644 640")
	deploy(t, h, a, "echo >>a.key; chmod 644 group.key")
	h.Expect("cd out/app; stat -c %a * | xargs", "600 644 644 640")
}

func TestStripOpensNoFolder(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	deploy(t, h, a, "touch f; chmod 700 .")
	h.Warned("dest has mode 700")
	h.Expect("stat -c %a out/app; rm -r out; tar -C app -cf src .", "700")
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Expect("stat -c %a out/app", "755")
}
