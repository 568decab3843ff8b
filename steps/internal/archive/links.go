package archive

import (
	"fmt"
	"path"
	"strings"
)

// checkTarget refuses a link at name that could lead out of dest, since later
// steps would trust it and write there. A ".." after another part could climb
// from wherever that part leads, so it may only come first.
func checkTarget(name, target string) error {
	depth, descended := strings.Count(name, "/"), false
	for part := range strings.SplitSeq(target, "/") {
		switch {
		case path.IsAbs(target), part == ".." && (descended || depth == 0):
			return fmt.Errorf("it is a link to %q, which could lead outside; leave it out, and make it with a symlink step", target)
		case part == "..":
			depth--
		case part != "" && part != ".":
			descended = true
		}
	}
	return nil
}
