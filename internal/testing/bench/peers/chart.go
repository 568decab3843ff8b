package main

import (
	"fmt"
	"math"
	"strings"
)

const chartFile = "peers.svg"

// The chart's layout, in pixels.
const (
	chartWidth          = 760
	plotLeft, plotRight = 130, 640
	plotTop             = 48
	lineHeight          = 20
)

// A logAxis spans whole powers of ten, in seconds.
type logAxis struct{ from, to float64 }

func (a logAxis) x(seconds float64) float64 {
	return plotLeft + (plotRight-plotLeft)*(math.Log10(seconds)-a.from)/(a.to-a.from)
}

func (r results) axis() logAxis {
	axis := logAxis{from: -1, to: 0}
	for _, row := range rows() {
		for _, t := range tools() {
			if f := r.figure(t.name, row.name); f.runs > 0 {
				axis = logAxis{min(axis.from, math.Floor(math.Log10(f.fastest))), max(axis.to, math.Ceil(math.Log10(f.slowest)))}
			}
		}
	}
	return axis
}

// chart draws dots, since the length of a bar means nothing on a logarithmic
// axis. It has its own background, and so reads on a light page and a dark one.
func (r results) chart() string {
	axis := r.axis()
	var plot strings.Builder
	y := plotTop
	for _, row := range r.measuredRows() {
		y += lineHeight
		fmt.Fprintf(&plot, `<rect x="8" y="%d" width="%d" height="%d" fill="#eef1f4"/>`+"\n", y-14, chartWidth-16, lineHeight)
		fmt.Fprintf(&plot, `<text x="16" y="%d" font-weight="bold">%s</text>`+"\n", y, row.heading(r.size()))
		for _, t := range tools() {
			if f := r.figure(t.name, row.name); f.runs > 0 {
				y += lineHeight
				plot.WriteString(axis.mark(t, f, y))
			}
		}
		y += lineHeight / 2
	}

	var svg strings.Builder
	height := y + 2*lineHeight
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="sans-serif" font-size="13" fill="#1f2328">`+"\n", chartWidth, height)
	svg.WriteString("<title>The time and peak memory of one run of each tool</title>\n")
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" rx="8" fill="#ffffff"/>`+"\n", chartWidth, height)
	svg.WriteString(`<text x="16" y="30" font-size="15">Time of one run, on a logarithmic scale: median and range. Left is faster.</text>` + "\n")
	for power := axis.from; power <= axis.to; power++ {
		seconds := math.Pow(10, power)
		scale, name := unit(seconds)
		fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#d0d7de"/>`+"\n", axis.x(seconds), plotTop+lineHeight, y)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d" text-anchor="middle">%s %s</text>`+"\n", axis.x(seconds), y+lineHeight, thousands(int(math.Round(seconds*scale))), name)
	}
	return svg.String() + plot.String() + "</svg>\n"
}

// mark draws one figure, with its text on the baseline y.
func (a logAxis) mark(t tool, f figure, y int) string {
	return fmt.Sprintf(`<text x="28" y="%d">%s</text>`, y, t.title) +
		fmt.Sprintf(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="3"/>`, a.x(f.fastest), y-4, a.x(f.slowest), t.colour) +
		fmt.Sprintf(`<circle cx="%.1f" cy="%d" r="5" fill="%s"/>`, a.x(f.median), y-4, t.colour) +
		fmt.Sprintf(`<text x="%.1f" y="%d">%s, %.0f MiB</text>`+"\n", a.x(f.slowest)+10, y, duration(f.median), f.peakMiB)
}
