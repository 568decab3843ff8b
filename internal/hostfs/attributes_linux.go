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

// The layout of an ACL, from linux/posix_acl_xattr.h: a header, then entries that start
// with a tag and its rights, of 16 bits each.
const (
	aclHeaderSize, aclEntrySize           = 4, 8
	aclOwner, aclGroup, aclMask, aclOther = 0x01, 0x04, 0x10, 0x20
)

// closeACL sets those entries of an ACL that mirror the mode to 600. Setting
// the ACL as it was would, until the mode is set, open new content that may be
// a secret to the readers of the old.
func closeACL(acl []byte) {
	const readWrite = 6
	for at := aclHeaderSize; at+aclEntrySize <= len(acl); at += aclEntrySize {
		switch binary.LittleEndian.Uint16(acl[at:]) {
		case aclOwner:
			binary.LittleEndian.PutUint16(acl[at+2:], readWrite)
		case aclMask, aclOther:
			binary.LittleEndian.PutUint16(acl[at+2:], 0)
		}
	}
}

// allowedPerms returns the rights that something new in d may have.
func (d *dir) allowedPerms() uint32 {
	var acl []byte
	if folder, err := (entry{d, "."}).enter(); err == nil {
		defer unix.Close(folder.fd)
		if size, err := unix.Fgetxattr(folder.fd, defaultACLAttribute, nil); err == nil && size > 0 {
			acl = make([]byte, size)
			size, _ = unix.Fgetxattr(folder.fd, defaultACLAttribute, acl)
			acl = acl[:max(0, size)]
		}
	}
	if len(acl) <= aclHeaderSize {
		return AnyFolder &^ umask
	}
	var owner, group, other uint32
	for at := aclHeaderSize; at+aclEntrySize <= len(acl); at += aclEntrySize {
		switch rights := uint32(binary.LittleEndian.Uint16(acl[at+2:])); binary.LittleEndian.Uint16(acl[at:]) {
		case aclOwner:
			owner = rights
		case aclGroup, aclMask: // a mask comes later, and takes the group's place in the mode
			group = rights
		case aclOther:
			other = rights
		}
	}
	return owner<<6 | group<<3 | other
}
