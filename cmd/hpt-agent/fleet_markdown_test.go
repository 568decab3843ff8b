package main

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestMarkdownKeepsWhatHostsReportInCode(t *testing.T) {
	v := markedUpFleet(t, "`@ops``[x](https://example.com)\n\n# <!here>\\")
	text := new(cli).fleetMarkdown(v)
	for _, field := range shownFields {
		if !strings.Contains(text, field) {
			t.Errorf("%s is not shown:\n%s", field, text)
		}
	}
	for _, host := range v.Hosts {
		text += hostMarkdown(v, host)
	}
	// A span is one line between single backticks, with none beside it.
	ownWords := regexp.MustCompile("(?m)( )`[^`\n]+`([ ,:]|$)").ReplaceAllString(text, "$1$2")
	if strings.ContainsAny(ownWords, "`@[<\\") || strings.Contains(text, "<!") {
		t.Errorf("outside of code:\n%s\nof:\n%s", ownWords, text)
	}
}

func TestMarkdownOfManyFailuresIsShort(t *testing.T) {
	t.Parallel()
	folder := newReportFolder(t)
	for i := range 100 {
		name := "web" + strings.Repeat("x", i)
		folder.put(sampleHost(t, name, "", "", 1, `"result": "failed", "failures": [{"subject": "file.`+name+`"}]`), 0)
	}
	folder.put(sampleHost(t, "gone", "", "", 1, ""), 24*time.Hour)
	text, err := folder.fleet("--markdown")
	if err != nil || !strings.HasPrefix(text, "## 100 hosts failing, 1 host silent\n") || !strings.Contains(text, "**Silent**") ||
		!strings.Contains(text, "\n- and 91 more\n") || strings.Count(text, "\n") > 40 {
		t.Errorf("%v\n%s", err, text)
	}
}
