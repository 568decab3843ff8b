package testhost

import "os"

const longVariable = "HPT_TEST_LONG"

// Rounds returns how many rounds a seeded test makes: usual, or ten times as
// many if HPT_TEST_LONG is set.
func Rounds(usual int) int {
	if os.Getenv(longVariable) != "" {
		return 10 * usual
	}
	return usual
}
