package schema

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const permsAdvice = `Write octal digits, such as 644 or "2775".`

// toPerms reads digits as octal, however they were written.
func toPerms(value cty.Value, written Written) (cty.Value, *Mismatch) {
	var digits string
	number, isWhole := whole(value)
	switch {
	case value.Type() == cty.String:
		digits = value.AsString()
	case !isWhole:
		return expected("perms", value, permsAdvice)
	case !written.Literal && (number < 600 || number > 777):
		// YAML reads 0640 as 416, and no three octal digits come to more than 511.
		return cty.NilVal, &Mismatch{
			fmt.Sprintf("the number %d is ambiguous, because YAML reads 0640 as 416", number),
			`Quote the mode where it is written, as "0640". A number that is computed or comes from Hiera is taken only from 600 to 777.`,
		}
	case written.Spelling != "":
		digits = written.Spelling
	default:
		digits = strconv.FormatInt(number, 10)
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(digits, "0o"), 8, 12)
	if err != nil {
		return cty.NilVal, &Mismatch{fmt.Sprintf("%q is not an octal mode", digits), permsAdvice}
	}
	return cty.StringVal(step.Perms(bits).String()), nil
}
