package pkg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const publicKeyBlock = "PGP PUBLIC KEY BLOCK"

// The tags of OpenPGP packets, from RFC 9580.
const (
	secretKeyTag    = 5
	publicKeyTag    = 6
	secretSubkeyTag = 7
)

var errNoKey = errors.New("it holds no OpenPGP public key, such as gpg --export writes")

// indentation is what a key has when it is written inside a config.
var indentation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]+`) })

// armourKeys takes public keys in either of their forms, and returns each in a block of its
// own, which apt and rpm both read. It leaves judging the keys to those.
func armourKeys(data []byte) ([]byte, error) {
	if blocks := bytes.Split(data, []byte("-----BEGIN PGP "))[1:]; len(blocks) > 0 {
		data = nil
		for _, text := range blocks {
			block, err := armor.Decode(bytes.NewReader(append([]byte("-----BEGIN PGP "), indentation().ReplaceAll(text, nil)...)))
			if err != nil {
				return nil, errNoKey
			}
			packets, err := io.ReadAll(block.Body)
			if err != nil {
				return nil, fmt.Errorf("its key is damaged: %w", err)
			}
			data = append(data, packets...)
		}
	}
	keys, err := splitKeys(data)
	if err != nil {
		return nil, err
	}
	var armoured bytes.Buffer
	for _, key := range keys {
		block, err := armor.Encode(&armoured, publicKeyBlock, nil)
		if err != nil {
			return nil, err
		}
		_, _ = key.WriteTo(block) // a buffer takes all
		_ = block.Close()
		armoured.WriteByte('\n')
	}
	return armoured.Bytes(), nil
}

func splitKeys(data []byte) (keys []*bytes.Buffer, err error) {
	for reader := packet.NewOpaqueReader(bytes.NewReader(data)); ; {
		p, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && len(keys) > 0:
			return keys, nil
		case err != nil:
			return nil, errNoKey
		case p.Tag == secretKeyTag || p.Tag == secretSubkeyTag:
			return nil, errors.New("it holds a private key; give the public one, as gpg --export writes it")
		case p.Tag == publicKeyTag:
			keys = append(keys, new(bytes.Buffer))
		case len(keys) == 0:
			return nil, errNoKey
		}
		if err := p.Serialize(keys[len(keys)-1]); err != nil {
			return nil, err
		}
	}
}
