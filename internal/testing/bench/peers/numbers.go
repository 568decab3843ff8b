package main

import (
	"fmt"
	"strconv"
)

func duration(seconds float64) string {
	scale, name := unit(seconds)
	return digits(seconds*scale) + " " + name
}

func unit(seconds float64) (perSecond float64, name string) {
	if seconds < 1 {
		return 1000, "ms"
	}
	return 1, "s"
}

// digits keeps three that matter.
func digits(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 10:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
