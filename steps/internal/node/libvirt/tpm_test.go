package libvirt

import "testing"

func TestOnlyAnOldLibvirtLosesAnEmulatedTPM(t *testing.T) {
	for _, c := range []struct {
		device  string
		version uint64
		want    bool
	}{
		{`<tpm><backend type="emulator" version="2.0"/></tpm>`, 8_000_000, true},
		{`<tpm><backend type="emulator" version="2.0"/></tpm>`, 9_000_000, false},
		{`<tpm><backend type="emulator" version="2.0" persistent_state="yes"/></tpm>`, 8_000_000, false},
		{`<tpm><backend type="passthrough"/></tpm>`, 8_000_000, false},
		{``, 8_000_000, false},
	} {
		var m domain
		if err := m.Unmarshal("<domain><devices>" + c.device + "</devices></domain>"); err != nil {
			t.Fatal(err)
		}
		if got := m.losesTPM(c.version); got != c.want {
			t.Errorf("%s under %d: got %t", c.device, c.version, got)
		}
	}
}
