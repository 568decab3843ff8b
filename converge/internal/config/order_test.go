package config_test

import "testing"

func TestOrder(t *testing.T) {
	mixed := lines("group.z", "user.b", "group.a", "service.s")
	tell(t, []story{
		{name: "TOML", repo: tomlSite(group("z") + "[[user]]\nname='b'\n" + group("a") + "[resource.service.s]"), steps: mixed},
		{name: "HCL", repo: hclSite(resource("group", "z") + resource("user", "b") + resource("group", "a") + resource("service", "s")), steps: mixed},
		{name: "JSON", repo: repo{"site.hcl.json": `{"//": "${", "resource": [{"group": {"z": {"//": "x"}}}, {"user": {"b": {}}, "group": {"a": [{}]}}], "service": [{"name": "s"}]}`}, steps: mixed},
		{name: "depends_on postpones", repo: tomlSite(group("a", "depends_on = 'group.c'") + group("b") + group("c") + group("d")),
			steps: lines("group.b", "group.c", "group.a <group.c", "group.d")},
		{name: "references postpone", repo: tomlSite("[locals]\nhome='${{ user.u.home }}'\n[[file]]\ndest='${{ local.home }}/x'\n[[user]]\nname='u'\nhome='/h'"),
			steps: lines(`user.u home="/h"`, "file./h/x <user.u")},
		{name: "names from the same kind", repo: tomlSite("[[file]]\ndest='${{ file.d.dest }}/x'\n[[file]]\nname='${{ \"d\" }}'\ndest='/d'\ncontent='${{ file.d.dest }}'"),
			steps: lines(`file.d dest="/d" content="/d"`, "file./d/x <file.d")},
		{name: "one instance", repo: hclSite(resource("group", "a", "count = 2", `name = "a${group.b[count.index].name}"`) + resource("group", "b", "count = 2", `name = count.index`)),
			steps: lines(`group.b[0] name="0"`, `group.a[0] name="a0" <group.b[0]`, `group.b[1] name="1"`, `group.a[1] name="a1" <group.b[1]`)},
		{name: "every instance, and globs", repo: hclSite(resource("service", "s", "depends_on = [group.g]", `watch = ["*.g[*1]", "nothing.*"]`) + resource("group", "g", "count = 2", "name = count.index")),
			steps: lines(`group.g[0] name="0"`, `group.g[1] name="1" >service.s`, "service.s <group.g[0] <group.g[1]")},
		{name: "a glob means the others", repo: tomlSite(group("a", "depends_on = ['group.*']") + group("b")), steps: lines("group.b", "group.a <group.b")},
		{name: "notify does not order", repo: hclSite(resource("group", "g", "notify = [service.s, service.s.id]") + resource("service", "s", "watch = [for g in [group.g] : g]")),
			steps: lines("group.g >service.s", "service.s")},
		{name: "a group moves up", repo: tomlSite("[[service]]\nname='s'\n[[user]]\nname='u'\ngroups=['b']\n" + group("a") + group("b")),
			steps: lines("service.s", "group.b", `user.u groups=["b"]`, "group.a")},
		{name: "a group that waits holds its users", repo: tomlSite("[[user]]\nname='u'\ngroups='g'\n" + group("g", "depends_on='service.s'") + "[[service]]\nname='s'"),
			steps: lines("service.s", "group.g <service.s", `user.u groups=["g"]`)},
		{name: "unless it waits for them", repo: tomlSite("[[user]]\nname='u'\ngroups='g'\n" + group("g", "depends_on='user.u'")),
			steps: lines(`user.u groups=["g"]`, "group.g <user.u")},
		{name: "cycle", repo: tomlSite(group("x", "depends_on='group.a'") + group("a", "depends_on='group.b'") + group("b", "depends_on='group.a'")),
			diags: lines("site.toml:6: error: steps form a cycle: group.a -> group.b -> group.a")},
		{name: "undeclared", repo: tomlSite(group("a", "notify = ['nginx']", "watch = ['service.ngnix']") + "[[service]]\nname='nginx'"),
			diags: lines(`site.toml:3:...no file declares. Did you mean "service.nginx"?`, `site.toml:4:...Did you mean "service.nginx"?`)},
		{name: "refreshing itself", repo: tomlSite(group("a", "notify = 'group.a'")), diags: lines("names the step itself")},
	})
}
