package proc

import "strings"

const quoteStart = " (it said: "

// Quote returns what a program printed as the end of an error's message, or ""
// if it printed nothing. WithoutQuote removes it before a message leaves the host.
func Quote(printed string) string {
	if printed = strings.Join(strings.Fields(printed), " "); printed == "" {
		return ""
	}
	return quoteStart + printed + ")"
}

// WithoutQuote cuts a message off where Quote begins. It works on text, since
// messages are wrapped and stored before they are sent anywhere.
func WithoutQuote(message string) string {
	before, _, _ := strings.Cut(message, quoteStart)
	return before
}
