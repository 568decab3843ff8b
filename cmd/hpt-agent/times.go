package main

import (
	"fmt"
	"strconv"
	"time"
)

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// roughSpan gives a duration in its largest unit that makes at least two.
func roughSpan(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", max(d, 0)/time.Second)
}

func ago(then, now time.Time) string { return roughSpan(now.Sub(then)) + " ago" }

func took(milliseconds int64) string {
	d := time.Duration(milliseconds) * time.Millisecond
	if d < time.Second {
		return strconv.FormatInt(milliseconds, 10) + "ms"
	}
	return d.Round(time.Second / 10).String()
}
