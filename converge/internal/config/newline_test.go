package config_test

import "testing"

func TestBackslashNInSingleQuotes(t *testing.T) {
	file := func(content string) repo { return tomlSite("[[file]]\ndest = '/a'\ncontent = " + content + "\n") }
	gives := func(text string) []string { return lines("file./a content=" + quote(text)) }
	const refusal = `error: the string ends in \n...write ${{ "\n" }}`
	tell(t, []story{
		{name: "after a value", repo: file(`'A=${{ scope.role }}\n'`), diags: lines("site.toml:3: " + refusal)},
		{name: "after more text", repo: file(`'${{ scope.role }} b\r\n'`), diags: lines("site.toml:3: " + refusal)},
		{name: "in triple quotes", repo: file("'''\n${{ scope.role }}\nb\\n'''"), diags: lines("site.toml:5: " + refusal)},
		{name: "in a table", repo: tomlSite(command("e", "cmd = 'a'", `env = { A = '${{ scope.role }}\n' }`)), diags: lines("site.toml:4: " + refusal)},
		{name: "in a local", repo: tomlSite("[locals]\n" + `a = ['${{ scope.role }}\n']`), diags: lines("site.toml:2: " + refusal)},
		{name: "between the lines of a file", repo: file(`'A=${{ scope.role }}\nB=2'`), diags: lines(`site.toml:3: error: the content holds \n...write ${{ "\n" }}`)},
		{name: "with only the last one mended", repo: file(`'A="1"\nB=${{ scope.role }}${{ "\n" }}'`), diags: lines(`the content holds \n`)},

		{name: "in a script of several lines", repo: file("'''\ntr , \\n\n${{ scope.role }}'''"), steps: gives("tr , \\n\nweb")},
		{name: "in a command", repo: tomlSite(command("e", `cmd = 'sed s/,/\n/ ${{ scope.role }}'`)), steps: lines(`exec.e cmd="sed s/,/\\n/ web"`)},
		{name: "after an escaped backslash", repo: file(`'${{ scope.role }}\\new'`), steps: gives(`web\\new`)},
		{name: "the way to a newline", repo: file(`'A=${{ scope.role }}${{ "\n" }}'`), steps: gives("A=web\n")},
		{name: "the way to both characters", repo: file(`'A=${{ scope.role }}${{ "\\n" }}'`), steps: gives(`A=web\n`)},
		{name: "a real newline", repo: file("'''\nA=${{ scope.role }}\n'''"), steps: gives("A=web\n")},
		{name: "double quotes", repo: file(`"${{ scope.role }}\n\\n"`), steps: gives("web\n\\n")},
		{name: "no expression", repo: file(`'a\n'`), steps: gives(`a\n`)},
		{name: "an escaped expression", repo: file(`'$${{ a }}\n'`), steps: gives(`${{ a }}\n`)},
		{name: "for printf", repo: file(`'printf "%s\n" ${{ scope.role }}'`), steps: gives(`printf "%s\n" web`)},
	})
}
