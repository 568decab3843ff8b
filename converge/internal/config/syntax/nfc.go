package syntax

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// CheckNFC warns of the first line that evaluation would change, because every
// string value is put into Unicode's composed form.
func CheckNFC(name string, text []byte) hcl.Diagnostics {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if isASCII(line) && !bytes.Contains(line, []byte(`\u`)) && !bytes.Contains(line, []byte(`\U`)) {
			continue
		}
		if decoded := unescapeUnicode(string(line)); cty.NormalizeString(decoded) != decoded {
			return Pos{File: name, Line: number}.Warning("the text is not in Unicode NFC, and is converted to it",
				"To keep the exact bytes, put them in a file and use src.")
		}
	}
	return nil
}

func isASCII(line []byte) bool {
	var all byte
	for _, c := range line {
		all |= c
	}
	return all < 0x80
}

func unescapeUnicode(line string) string {
	var out strings.Builder
	for line != "" {
		if strings.HasPrefix(line, `\u`) || strings.HasPrefix(line, `\U`) || strings.HasPrefix(line, `\\`) {
			if r, _, rest, err := strconv.UnquoteChar(line, '"'); err == nil {
				out.WriteRune(r)
				line = rest
				continue
			}
		}
		out.WriteByte(line[0])
		line = line[1:]
	}
	return out.String()
}
