// Package kvalue writes and compares the values that the kernel shows as files
// below /proc/sys and /sys.
package kvalue

import (
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Write hands over a value in one call. The kernel would ignore a second one, and with it
// whatever the first had left over.
func Write(path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	n, err := unix.Write(fd, []byte(value+"\n"))
	if err == nil && n < len(value) {
		return errors.New("the kernel takes only its beginning")
	}
	return err
}

// Same reports whether the kernel, which shows live, holds what was written. White space
// and the base of a number do not count, nor how a list of ports is grouped. Numbers
// that are left off the end of a row are left as they are.
func Same(live, written string) bool {
	have, want := strings.Fields(live), strings.Fields(written)
	if slices.Equal(have, want) {
		return true
	}
	if len(want) > 0 && len(want) <= len(have) && slices.EqualFunc(have[:len(want)], want, sameNumber) {
		return true
	}
	ports := portSet(written)
	return strings.ContainsAny(written, ",-") && ports != nil && slices.Equal(ports, portSet(live))
}

func sameNumber(a, b string) bool {
	x, isNumber := new(big.Int).SetString(a, 0)
	y, isOneToo := new(big.Int).SetString(b, 0)
	return isNumber && isOneToo && x.Cmp(y) == 0
}

// portSet reads a list such as 80,8000-8002. It returns nil for anything else.
func portSet(list string) []bool {
	set := make([]bool, 1<<16)
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil {
			return nil
		}
		for port := first; port <= last; port++ {
			set[port] = true
		}
	}
	return set
}
