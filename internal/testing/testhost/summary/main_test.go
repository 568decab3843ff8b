package main

import (
	"strings"
	"testing"
)

const events = `
{"Action":"output","Package":"p","Test":"TestGood","Output":"    a_test.go:1: chatter\n"}
{"Action":"pass","Package":"p","Test":"TestGood"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"=== RUN   TestBad\n"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"    a_test.go:2: wrong\n"}
{"Action":"fail","Package":"p","Test":"TestBad"}
{"Action":"output","Package":"p","Test":"TestRoot","Output":"    a_test.go:3: docker is not installed\n"}
{"Action":"output","Package":"p","Test":"TestRoot","Output":"--- SKIP: TestRoot (0.00s)\n"}
{"Action":"skip","Package":"p","Test":"TestRoot"}
{"Action":"output","Package":"p","Test":"TestHung","Output":"panic: test timed out\n"}
{"Action":"output","Package":"p","Output":"FAIL\tp\n"}
{"Action":"fail","Package":"p"}
`

func TestSummaryShowsFailuresAndNamesSkips(t *testing.T) {
	var out strings.Builder
	if err := summarize(&out, strings.NewReader(events), false); err != nil {
		t.Fatal(err)
	}
	want := "    a_test.go:2: wrong\nFAIL\tp\npanic: test timed out\n\nSkipped 1:\n  p TestRoot: a_test.go:3: docker is not installed\n"
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
	if summarize(&out, strings.NewReader(events), true) == nil {
		t.Error("a skip passed in CI")
	}
}

func TestOnlyRealFirecrackerMayBeSkippedInCI(t *testing.T) {
	skip := func(pkg, test string) string {
		return `{"Action":"skip","Package":"` + pkg + `","Test":"` + test + `"}`
	}
	allowed := skip(optionalPackage, optionalTest)
	for events, passes := range map[string]bool{
		allowed:                 true,
		skip("p", optionalTest): false,
		skip(optionalPackage, "TestOther") + allowed:  false,
		skip(optionalPackage, optionalTest+"/jailed"): false,
	} {
		var out strings.Builder
		if err := summarize(&out, strings.NewReader(events), true); (err == nil) != passes || !strings.Contains(out.String(), optionalTest) {
			t.Errorf("%s gave %v:\n%s", events, err, &out)
		}
	}
}
