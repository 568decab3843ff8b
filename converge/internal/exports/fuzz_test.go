package exports

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
)

func FuzzObject(f *testing.F) {
	for _, value := range []string{``, `"10.0.0.1"`, `{"ip":"::1","ports":[80,8.0,-0]}`, `"\ud800 e\u0301 \ufdd0\ufde0"`, "\"\xff\"", `1e9`, `[null]`} {
		f.Add(Object(value))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := parseObject(data)
		if err != nil || text == "" {
			return
		}
		value, err := Decode(text)
		if err != nil || !value.IsWhollyKnown() {
			t.Fatalf("%q was taken, but decodes to %#v, %v", text, value, err)
		}
		written := string(jsonvalue.Encode(value))
		if again, err := Decode(written); err == nil && string(jsonvalue.Encode(again)) != written {
			t.Fatalf("%s changes on its way through the bucket", written)
		}
	})
}
