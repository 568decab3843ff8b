package rollback

import (
	"path"
	"slices"
	"strings"
)

// Regrants reports whether undoing a change to a file could give someone access
// again. onlyAdded says that the change made the file, or added lines to it.
func Regrants(file string, onlyAdded bool) bool {
	folder, name := path.Split(file)
	if strings.HasPrefix(name, "revoked") && strings.HasSuffix(folder, "ssh/") {
		return true
	}
	if onlyAdded {
		return false
	}
	if name == ".ssh" || path.Base(folder) == "etc" && slices.Contains([]string{"passwd", "shadow", "group", "gshadow", "doas.conf"}, name) {
		return true
	}
	return ListsAccess(file)
}

// ListsAccess reports whether a path says who may log in or use sudo.
func ListsAccess(file string) bool {
	for part := range strings.SplitSeq(file, "/") {
		if part == "sudoers" || part == "sudoers.d" || strings.Contains(part, "authorized_keys") || strings.Contains(part, "_principals") {
			return true
		}
	}
	return false
}
