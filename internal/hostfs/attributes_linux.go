package hostfs

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// walkFlags let us pass through a folder that we may not list.
const walkFlags = unix.O_PATH

const (
	aclAttribute = "system.posix_acl_access"
	// maxAttributeSize is the kernel's limit on a value, and on the list of names.
	maxAttributeSize = 64 << 10
)

// inheritAttributes gives the file open as fd the extended attributes of old,
// which include its ACL and its SELinux label.
func inheritAttributes(fd int, old entry, info Info) error {
	from, err := old.open(info)
	if errors.Is(err, ErrUntrustedLink) {
		return nil // a planted hard link has nothing of ours to pass on
	}
	if err != nil {
		return err
	}
	defer unix.Close(from)
	// The folder's default ACL must not grant what the old file did not.
	_ = unix.Fremovexattr(fd, aclAttribute)

	buffer := make([]byte, maxAttributeSize)
	n, err := unix.Flistxattr(from, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(buffer[:n]), "\x00") {
		// IMA and EVM hold signatures of the old content.
		if name == "" || name == "security.ima" || name == "security.evm" {
			continue
		}
		size, err := unix.Fgetxattr(from, name, buffer)
		if err == nil {
			err = unix.Fsetxattr(fd, name, buffer[:size], 0)
		}
		// A mount with one label for all its files lists that label, but takes none.
		if err != nil && !errors.Is(err, unix.ENOTSUP) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
