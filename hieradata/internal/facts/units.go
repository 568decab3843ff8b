package facts

import (
	"fmt"
	"math"
	"strings"
)

// size sets name to a size for people, and name_bytes to the number.
func (g group) size(name string, bytes int64) {
	g.number(name+"_bytes", bytes)
	amount, text := float64(bytes), fmt.Sprintf("%d bytes", bytes)
	for _, unit := range []string{"KiB", "MiB", "GiB", "TiB", "PiB"} {
		if math.Round(amount*100) < 1024*100 {
			break
		}
		amount /= 1024
		text = fmt.Sprintf("%.2f %s", amount, unit)
	}
	g.text(name, text)
}

func dottedRelease(full string) group {
	major, rest, _ := strings.Cut(full, ".")
	minor, _, _ := strings.Cut(rest, ".")
	release := group{}
	release.text("full", full)
	release.text("major", major)
	release.text("minor", minor)
	return release
}
