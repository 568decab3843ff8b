package main

import (
	"os"

	"golang.org/x/term"
)

type colour string

const (
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// A palette says whether a stream takes colour.
type palette bool

func paletteFor(stream *os.File) palette {
	return palette(os.Getenv("NO_COLOR") == "" && isTerminal(stream))
}

func isTerminal(stream *os.File) bool {
	return os.Getenv("TERM") != "dumb" && term.IsTerminal(int(stream.Fd()))
}

func (p palette) in(c colour, text string) string {
	if !p {
		return text
	}
	return csi + string(c) + "m" + text + csi + "0m"
}
