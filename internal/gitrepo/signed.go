package gitrepo

import (
	"bytes"
	"strings"
)

// A Signed is a commit or a tag, parted from its signature.
type Signed struct {
	// Kind is "commit" or "tag".
	Kind string
	// Signature is armoured, or empty if there is none.
	Payload, Signature []byte
	// Invalid, if set, says why it does not count, whoever signed it.
	Invalid error
}

// splitCommit cuts the signature out of the bytes as they are. Decoding and
// encoding again could drop a part that nobody signed.
func splitCommit(raw []byte) Signed {
	signed := Signed{Kind: "commit"}
	header, inBody := "", false
	for line := range bytes.Lines(raw) {
		name, value, _ := bytes.Cut(line, []byte(" "))
		if inBody = inBody || line[0] == '\n'; len(name) > 0 {
			header = string(name)
		}
		switch {
		case inBody || !strings.HasPrefix(header, "gpgsig"):
			signed.Payload = append(signed.Payload, line...)
		case header == "gpgsig":
			signed.Signature = append(signed.Signature, value...)
		}
	}
	return signed
}

func splitTag(raw []byte) Signed {
	at := -1
	for _, start := range []string{"PGP SIGNATURE", "SSH SIGNATURE", "SIGNED MESSAGE"} {
		at = max(at, bytes.LastIndex(raw, []byte("\n-----BEGIN "+start+"-----")))
	}
	if at < 0 {
		return Signed{Kind: "tag", Payload: raw}
	}
	return Signed{Kind: "tag", Payload: raw[:at+1], Signature: raw[at+1:]}
}
