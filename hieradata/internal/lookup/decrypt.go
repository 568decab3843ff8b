package lookup

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/crypt"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// decrypt replaces each ENC[...] in the string v, and interpolates it.
//
// As in Puppet, the result loses one last newline, and a PKCS7 plain text is
// interpolated too. An age plain text is kept byte for byte.
func (s *search) decrypt(v *tree.Value, level *hierarchy.Level, depth int) (*tree.Value, error) {
	tokens := crypt.Scan(v.Text)
	if len(tokens) == 0 {
		return s.interpolate(v, depth)
	}
	if s.Keyring == nil {
		return s.leaveEncrypted(v, tokens, depth)
	}
	var text strings.Builder
	copied, verbatim := 0, false
	for _, token := range tokens {
		plain, err := s.plainText(token, level)
		if err != nil {
			return nil, v.Errorf("cannot decrypt: %v", err)
		}
		if token.Scheme == crypt.Age {
			plain, verbatim = strings.ReplaceAll(plain, "%{", "%{literal('%')}{"), true
		}
		text.WriteString(v.Text[copied:token.Start] + plain)
		copied = token.End
	}
	joined := text.String() + v.Text[copied:]
	if copied < len(v.Text) || tokens[len(tokens)-1].Scheme != crypt.Age {
		joined = strings.TrimSuffix(strings.TrimSuffix(joined, "\n"), "\r")
	}
	out, err := s.interpolate(&tree.Value{Place: v.Place, Kind: tree.String, Text: joined, Secret: true, Doubt: v.Doubt}, depth)
	if err != nil {
		return nil, err
	}
	out.Verbatim = out.Verbatim || verbatim
	s.reportSecrets(out)
	return out, nil
}

// undecrypted returns the doubt about a string that is not to be decrypted, if it
// holds an encrypted value.
func undecrypted(v *tree.Value, level *hierarchy.Level) *doubt.Doubt {
	if level == nil || !crypt.HoldsCiphertext(v.Text) {
		return nil
	}
	return v.Misread(fmt.Sprintf("the value is encrypted, but the level %q does not decrypt", level.Name),
		`In hiera.yaml, give the level "lookup_key: eyaml_lookup_key" in place of any data_hash. If the ciphertext itself is meant, start it with ENC%{}[.`)
}

// leaveEncrypted returns a stand-in for v, after every check that needs no key.
func (s *search) leaveEncrypted(v *tree.Value, tokens []crypt.Token, depth int) (*tree.Value, error) {
	for _, token := range tokens {
		if _, err := token.Ciphertext(); err != nil {
			return nil, v.Errorf("cannot decrypt: %v", err)
		}
	}
	whole, err := s.interpolate(v, depth)
	if err != nil {
		return nil, err
	}
	if s.Fingerprints {
		// The space keeps it from being mistaken for a path.
		text := fmt.Sprintf("secret %x", sha256.Sum256([]byte(whole.Text)))
		return &tree.Value{Place: v.Place, Kind: tree.String, Text: text, Secret: true, Doubt: whole.Doubt}, nil
	}
	// The digest only makes different unknowns compare as different.
	identity := fmt.Sprintf("%x", sha256.Sum256([]byte(v.Text)))
	return &tree.Value{Place: v.Place, Kind: tree.UnknownString, Text: identity, Secret: true, Doubt: whole.Doubt}, nil
}

func (s *search) plainText(token crypt.Token, level *hierarchy.Level) (string, error) {
	if plain, ok := s.plain[token.Body]; ok && !token.Broken {
		return plain, nil
	}
	plain, err := s.Keyring(level).Decrypt(token)
	if err != nil {
		return "", err
	}
	if s.plain == nil {
		s.plain = map[string]string{}
	}
	s.plain[token.Body] = string(plain)
	s.reportSecrets(tree.Text(string(plain)))
	return string(plain), nil
}

// reportSecrets reports every string and number in v as a secret.
func (s *search) reportSecrets(v *tree.Value) {
	if s.OnSecret != nil && (v.Kind == tree.String || v.Kind == tree.Int || v.Kind == tree.Float) {
		s.OnSecret(v.Text)
	}
	for _, item := range v.Items {
		s.reportSecrets(item)
	}
}
