package config

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// HostSecret implements funcs.Host. An offline compile is for any host, so it never has the key.
func (x *interpreter) HostSecret(name string, length int) (cty.Value, error) {
	switch {
	case x.options.Offline && x.options.Fingerprints:
		return secret.Mark(cty.StringVal(fmt.Sprintf("host secret %q of %d", name, length))), nil
	case x.options.Offline:
		return secret.Mark(cty.UnknownVal(cty.String)), nil
	case x.options.HostKey == nil:
		return cty.NilVal, errors.New("there is no host key")
	}
	if x.hostKey == nil {
		key, err := x.options.HostKey()
		x.inputs.addHostKey(key, err)
		if err != nil {
			// Not even try may put another value in the place of the secret.
			return cty.NilVal, diag.About("host key", syntax.Pos{}.FromError(err))
		}
		x.hostKey = key
	}
	text := deriveSecret(x.hostKey, name, length)
	x.options.Secrets.Add(text)
	return secret.Mark(cty.StringVal(text)), nil
}

// deriveSecret must never change, or an upgrade would change every host's passwords. Its
// letters and digits need no quoting anywhere, and each is equally likely.
func deriveSecret(key secret.Key, name string, length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	var text []byte
	for block := 0; len(text) < length; block++ {
		random, _ := hex.DecodeString(key.Digest("host_secret", name, strconv.Itoa(length), strconv.Itoa(block))) // a digest is hex
		for _, b := range random {
			if i := int(b % 64); i < len(alphabet) {
				text = append(text, alphabet[i])
			}
		}
	}
	return string(text[:length])
}
