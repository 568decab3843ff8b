package testhost

import (
	"os"
	"testing"
)

const longVariable = "HPT_TEST_LONG"

// Rounds returns how many rounds a seeded test makes: usual, ten times as many if
// HPT_TEST_LONG is set, or a tenth under -short.
func Rounds(usual int) int {
	switch {
	case os.Getenv(longVariable) != "":
		return 10 * usual
	case testing.Short():
		return (usual + 9) / 10
	}
	return usual
}
