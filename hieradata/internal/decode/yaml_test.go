package decode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// Each answer is that of Psych 4.0.3, Puppet's parser.
func TestYAMLThatPuppetReads(t *testing.T) {
	for text, want := range map[string]string{
		`{url: http://localhost/health?full=1}`:         `{"url":"http://localhost/health?full=1"}`,
		`[what?, a?b]`:                                  `["what?","a?b"]`,
		"é: \"ü\"# one\nb: [1]#two\nc: |#three\n  '#\n": `{"é":"ü","b":[1],"c":"'#\n"}`,
		`k: [é, -xf, -, "-]", -]`:                       `{"k":["é","-xf","-","-]","-"]}`,
		"# ü\n%YAML 1.2\n---\nk: yes":                   `{"k":true}`,
		"k: [\n\ta,\n]\nb:\t'c'\t\n":                    `{"k":["a"],"b":"c"}`,
		`k: "a\/b"`:                                     `{"k":"a/b"}`,
	} {
		if v, err := YAML(&tree.File{Name: "f"}, []byte(text)); err != nil || string(v.AppendJSON(nil)) != want {
			t.Errorf("%s: got %v, %v", text, v, err)
		}
	}
}

func TestYAMLAtTheLimitsIsRead(t *testing.T) {
	text := "script: |\n" + strings.Repeat("  [{ *a &a '\n", 200) +
		"deep: &deep " + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "\ncopy: *deep\nm0: &m0 {a: 1}\n"
	for i := range 200 {
		text += fmt.Sprintf("m%d: &m%[1]d\n  <<: [*m%d]\n", i+1, i)
	}
	if v, err := YAML(&tree.File{Name: "f"}, []byte(text)); err != nil || v.Get("m200").Get("a") == nil {
		t.Fatal(err)
	}
}

func TestYAMLPastTheLimitsIsRefusedAtItsLine(t *testing.T) {
	const lines = 10
	bomb, ladder, stairs := "a0: &a0 x\n", "a0: &a0 x\n", ""
	for i := range 101 {
		bomb += fmt.Sprintf("a%d: &a%[1]d\n- *a%d\n- *a%[2]d\n", i+1, i)
		ladder += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
		stairs += strings.Repeat(" ", i) + "k:\n"
	}
	for end, want := range map[string]string{
		"k: " + strings.Repeat("[", 101): fmt.Sprintf("f:%d: the data is nested deeper", lines+1),
		stairs:                           fmt.Sprintf("f:%d: the data is nested deeper", lines+101),
		ladder:                           fmt.Sprintf("f:%d: YAML aliases expand past the nesting limit", lines+101),
		bomb:                             fmt.Sprintf("f:%d: YAML aliases expand past the limit of a million nodes", lines+55),
	} {
		_, err := YAML(&tree.File{Name: "f"}, []byte(strings.Repeat("n: 1\n", lines)+end))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
