package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestSummaryEndsWithTheTenSlowestTests(t *testing.T) {
	var events, want, out strings.Builder
	events.WriteString(`{"Action":"pass","Package":"p","Test":"Test1/part","Elapsed":50}{"Action":"pass","Package":"q","Elapsed":99}`)
	for i := 1; i <= 12; i++ {
		fmt.Fprintf(&events, `{"Action":%q,"Package":"p","Test":"Test%d","Elapsed":%[2]d.5}`, []string{"pass", "fail"}[i%2], i)
	}
	want.WriteString("\nSlowest tests:\n")
	for i := 12; i > 2; i-- {
		fmt.Fprintf(&want, "%5d.5s p Test%[1]d\n", i)
	}
	if err := summarize(&out, strings.NewReader(events.String()), true); err != nil || !strings.HasSuffix(out.String(), want.String()) {
		t.Errorf("got %v and:\n%s\nwant it to end with:\n%s", err, &out, &want)
	}
}
