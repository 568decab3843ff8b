package runenv

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/hieradata"
)

func TestADiskThatFillsIsNoChangeOfScope(t *testing.T) {
	text := func(device, used string) string {
		facts, err := hieradata.ParseFacts("facts.json", []byte(`{"mountpoints": {"/": {"device": "`+device+`", "used_bytes": `+used+`}}}`))
		if err != nil {
			t.Fatal(err)
		}
		return StableScopeText(hieradata.Scope{Facts: facts})
	}
	if text("/dev/sda", "1") != text("/dev/sda", "2") || text("/dev/sda", "1") == text("/dev/sdb", "1") {
		t.Errorf("the use must not count, and the device must: %s", text("/dev/sda", "1"))
	}
}
