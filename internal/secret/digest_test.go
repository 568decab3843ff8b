package secret

import "testing"

// Hosts store digests, so another result would rerun their one-time commands.
// The value is from Python's hmac, over each part after its 8-byte length.
func TestDigestNeverChanges(t *testing.T) {
	const want = "6792a685701881d31208bf28ad5cbe35d0ea5cc4f15c4689af94fe1602c421e3"
	if got := Key("key").Digest("ab", "c"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestDigestDependsOnKeyAndBoundaries(t *testing.T) {
	key := NewKey()
	if key.Digest("ab", "c") == key.Digest("a", "bc") || key.Digest("a") == NewKey().Digest("a") {
		t.Error("different inputs share a digest")
	}
}
