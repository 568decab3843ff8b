package hostfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// walkFlags let us pass through a folder that we may not list.
const walkFlags = unix.O_PATH

// maxAttributeSize is the kernel's limit on a value, and on the list of names.
const maxAttributeSize = 64 << 10

// readAttributes returns the extended attributes of the file open as fd, which
// include its ACL and its SELinux label.
func readAttributes(fd int) (map[string][]byte, error) {
	attributes, buffer := map[string][]byte{}, make([]byte, maxAttributeSize)
	n, err := unix.Flistxattr(fd, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return attributes, nil
	}
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(string(buffer[:n]), "\x00") {
		// IMA and EVM hold signatures of the old content.
		if name == "" || name == "security.ima" || name == "security.evm" {
			continue
		}
		size, err := unix.Fgetxattr(fd, name, buffer)
		if err == nil {
			attributes[name] = slices.Clone(buffer[:size])
		} else if !errors.Is(err, unix.ENOTSUP) {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return attributes, nil
}

// setAttributes gives them to a new file. The caller sets the mode afterwards.
func setAttributes(fd int, attributes map[string][]byte) error {
	// The folder's default ACL must not grant what the old file did not.
	_ = unix.Fremovexattr(fd, aclAttribute)

	for name, value := range attributes {
		if name == aclAttribute {
			value = slices.Clone(value)
			closeACL(value)
		}
		// A mount with one label for all its files lists that label, but takes none.
		if err := unix.Fsetxattr(fd, name, value, 0); err != nil && !errors.Is(err, unix.ENOTSUP) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// closeACL sets those entries of an ACL that mirror the mode to 600. Setting
// the ACL as it was would, until the mode is set, open new content that may be
// a secret to the readers of the old. The layout is in linux/posix_acl_xattr.h.
func closeACL(acl []byte) {
	const (
		headerSize, entrySize = 4, 8
		owner, mask, other    = 0x01, 0x10, 0x20
		readWrite             = 6
	)
	for at := headerSize; at+entrySize <= len(acl); at += entrySize {
		switch binary.LittleEndian.Uint16(acl[at:]) {
		case owner:
			binary.LittleEndian.PutUint16(acl[at+2:], readWrite)
		case mask, other:
			binary.LittleEndian.PutUint16(acl[at+2:], 0)
		}
	}
}
