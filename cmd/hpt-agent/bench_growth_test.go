package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A growthCase is one kind of input, at any size.
type growthCase struct {
	name  string
	usual int
	// prepare fills dir, and returns a function that gives the arguments of each run.
	prepare func(b *testing.B, dir string, size int) func() []string
}

// BenchmarkGrowth runs each kind of input at its usual size and at ten times that. It reports the ratio
// of their CPU times, and as net-ratio that of what each takes beyond an input of size 1.
func BenchmarkGrowth(b *testing.B) {
	for _, c := range slices.Concat(languageGrowth(), runGrowth()) {
		b.Run(c.name, func(b *testing.B) {
			var runs [3]func() []string
			var dirs [3]string
			var least [3]time.Duration
			for i, size := range []int{1, c.usual, 10 * c.usual} {
				dirs[i] = b.TempDir()
				runs[i] = c.prepare(b, dirs[i], size)
				least[i] = cpuTime(b, dirs[i], runs[i]())
			}
			for round := 0; b.Loop(); round++ {
				for i := range runs {
					if took := cpuTime(b, dirs[i], runs[i]()); round == 0 || took < least[i] {
						least[i] = took
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(least[1].Seconds()*1000, "usual-ms")
			b.ReportMetric(least[2].Seconds()*1000, "tenfold-ms")
			b.ReportMetric(float64(least[2])/float64(least[1]), "ratio")
			// Below a millisecond, the difference is noise.
			b.ReportMetric(float64(max(least[2]-least[0], 0))/float64(max(least[1]-least[0], time.Millisecond)), "net-ratio")
		})
	}
}

func cpuTime(b *testing.B, dir string, args []string) time.Duration {
	b.Helper()
	command := exec.Command(testhost.Binary(b), append(args, "--state-dir", dir+"/state")...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%.2000s", args, err, output)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}

// numbered repeats text, with # as the count from 0.
func numbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// withFiles adds count files whose names and content are numbered.
func withFiles(files map[string]string, count int, name, text string) map[string]string {
	for i := range count {
		files[strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i/50)).Replace(name)] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return files
}

func languageGrowth() []growthCase {
	type files = map[string]string
	compiling := func(name string, usual int, write func(size int) files) growthCase {
		return growthCase{name, usual, func(b *testing.B, dir string, size int) func() []string {
			gittest.Write(b, dir+"/repo", write(size))
			return func() []string { return []string{"validate", "repo"} }
		}}
	}
	output := func(expr string) string { return "output \"o\" {\nvalue = " + expr + "\n}\n" }
	values := func(size int) string {
		return "locals {\nl = [" + numbered(size, `"n#",`) + "]\nm = {\n" + numbered(size, "n# = { uid = #, groups = [\"g#\"] }\n") + "}\n}\n"
	}
	computing := func(name, expr string) growthCase {
		return compiling(name, 1000, func(size int) files { return files{"site.hcl": values(size) + output(expr)} })
	}
	const (
		hierarchy = "version: 5\ndefaults: {datadir: data, data_hash: yaml_data}\nhierarchy:\n"
		common    = hierarchy + "  - {name: common, path: common.yaml}\n"
		line      = "a line of the usual length, which sets $VALUE to #\n"
	)
	return []growthCase{
		compiling("StepsInHCL", 500, func(size int) files {
			return files{"site.hcl": numbered(size, "resource \"file\" \"f#\" {\ndest = \"/srv/f#\"\ncontent = \"#\"\n}\n")}
		}),
		compiling("Instances", 500, func(size int) files {
			return files{"site.hcl": values(size) + "resource \"file\" \"f\" {\nfor_each = local.m\ndest = \"/srv/${each.key}\"\n" +
				"content = \"${index(local.l, each.key)} ${contains(keys(local.m), each.key)}\"\n}\n"}
		}),
		compiling("Modules", 100, func(size int) files {
			return files{
				"site.hcl": numbered(size, "module \"m#\" {\nsource = \"m.hcl\"\nname = \"#\"\n}\n"),
				"m.hcl":    "variable \"name\" {}\nresource \"file\" \"f\" {\ndest = \"/srv/${var.name}\"\n}\n",
			}
		}),
		compiling("Imports", 100, func(size int) files {
			return withFiles(files{"site.toml": "imports = [" + numbered(size, "'roles/#.toml',") + "]\n"}, size, "roles/#.toml", "[[file]]\ndest = '/srv/#'\n")
		}),
		compiling("HieraKeys", 1000, func(size int) files {
			return files{"hiera.yaml": common, "data/common.yaml": numbered(size, "key#: value\n"), "site.hcl": output("[" + numbered(size, `hiera("key#"),`) + "]")}
		}),
		compiling("HieraLevels", 10, func(size int) files {
			return withFiles(files{
				"hiera.yaml": hierarchy + numbered(size, "  - {name: l#, path: l#.yaml}\n"), "site.hcl": output("[" + numbered(100, `hiera("key#", {}, "deep"),`) + "]"),
			}, size, "data/l#.yaml", strings.ReplaceAll(numbered(100, "key#: {level@: a}\n"), "@", "#"))
		}),
		compiling("HieraMapInALoop", 1000, func(size int) files {
			return files{
				"hiera.yaml": common, "data/common.yaml": "users:\n" + numbered(size, "  n#: {uid: #}\n"),
				"site.hcl": output(`[for name in keys(hiera("users")) : hiera("users", {})[name].uid + hiera("users", {}, "deep")[name].uid]`),
			}
		}),
		computing("Element", "[for i, x in local.l : element(local.l, i)]"),
		computing("Contains", "[for x in local.l : contains(local.l, x)]"),
		computing("Conditional", "[true ? local.m : {}, true ? local.l : []]"),
		computing("ConditionalInALoop", "[for x in local.l : (x != \"\" ? local.m : {})[x].uid]"),
		computing("Conversions", `[join(",", local.l), sort(local.l), tolist(values(local.m)), tomap(local.m), distinct(local.l), compact(local.l)]`),
		computing("SetsOfStrings", `[toset(local.l), setunion(local.l, ["a"])]`),
		computing("SetOfObjects", "length(toset(values(local.m)))"),
		computing("Collections", `[merge([for x in local.l : {(x) = 1}]...), concat([for x in local.l : [x]]...), flatten(values(local.m)[*].groups), zipmap(local.l, local.l), formatlist("%s", local.l)]`),
		computing("Encodings", "[jsondecode(jsonencode(local.m)), yamldecode(yamlencode(local.m))]"),
		compiling("TypedVariable", 1000, func(size int) files {
			return files{"site.hcl": "variable \"v\" {\ntype = map(object({ uid = number, shell = optional(string, \"sh\") }))\ndefault = {\n" + numbered(size, "n# = { uid = # }\n") + "}\n}\n" + output("var.v")}
		}),
		compiling("Heredoc", 1000, func(size int) files { return files{"site.hcl": output("<<-E\n" + numbered(size, "  "+line) + "E")} }),
		compiling("Template", 1000, func(size int) files {
			return files{"t": numbered(size, "${x} "+line), "site.hcl": output(`templatefile("t", { x = 1 })`)}
		}),
		compiling("TemplateInADirective", 1000, func(size int) files {
			return files{"t": "%{ if true }\n" + numbered(size, line) + "%{ endif }\n", "site.hcl": output(`templatefile("t", {})`)}
		}),
	}
}

func runGrowth() []growthCase {
	type files = map[string]string
	applying := func(name string, usual int, write func(size int) files) growthCase {
		return growthCase{name, usual, func(b *testing.B, dir string, size int) func() []string {
			gittest.Write(b, dir, write(size))
			return func() []string { return []string{"apply", "site.toml"} }
		}}
	}
	// Each run pulls a commit of one line, unless the case is idle.
	pulling := func(name string, usual int, idle bool, fill func(b *testing.B, repo *gittest.Repo, size int)) growthCase {
		return growthCase{name, usual, func(b *testing.B, dir string, size int) func() []string {
			repo, commits := gittest.New(b), 0
			repo.Commit(files{"site.toml": ""})
			fill(b, repo, size)
			url := gittest.HTTP(b, repo).URL
			return func() []string {
				if commits++; commits == 1 || !idle {
					repo.Commit(files{"site.toml": fmt.Sprintf("[[file]]\ndest = '%s/motd'\ncontent = '%d'\n", dir, commits)})
				}
				return []string{"run", "--once", "--source", url}
			}
		}}
	}
	addFiles := func(_ *testing.B, repo *gittest.Repo, size int) {
		repo.Commit(withFiles(files{}, size, "files/@/#", "#"))
	}
	return []growthCase{
		applying("Steps", 500, func(size int) files {
			return files{"site.toml": numbered(size, "[[file]]\ndest = 'out/#'\ncontent = '#'\n")}
		}),
		applying("Dependencies", 500, func(size int) files {
			var site strings.Builder
			for i := range size {
				fmt.Fprintf(&site, "[resource.file.f%d]\ndest = 'out/%[1]d'\ncontent = ''\ndepends_on = ['file.f%d']\n", i, i+1)
			}
			fmt.Fprintf(&site, "[resource.file.f%d]\ndest = 'first'\ncontent = ''\n", size)
			return files{"site.toml": site.String() + "[resource.file.last]\ndest = 'last'\ncontent = ''\ndepends_on = [" + numbered(size, "'file.f#',") + "]\n"}
		}),
		applying("FilesInAMirror", 500, func(size int) files {
			return withFiles(files{"site.toml": "[[directory]]\ndest = 'out'\nsrc = 'files'\npurge = true\n"}, size, "files/@/#", "#")
		}),
		pulling("FilesInAPoll", 500, true, addFiles),
		pulling("FilesInACommit", 500, false, addFiles),
		pulling("Commits", 500, false, func(b *testing.B, repo *gittest.Repo, size int) {
			commit := "commit refs/heads/main\ncommitter test <test@example.com> 1700000000 +0000\ndata 0\n"
			gittest.GitWithInput(b, repo.Work, commit+"from refs/heads/main^0\n"+strings.Repeat(commit, size), "fast-import", "--quiet")
		}),
		pulling("Refs", 5000, true, func(b *testing.B, repo *gittest.Repo, size int) {
			gittest.Write(b, repo.Bare, files{"packed-refs": numbered(size, repo.Git("rev-parse", "HEAD")+" refs/pull/#/head\n")})
		}),
	}
}
