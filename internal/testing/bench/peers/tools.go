package main

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

const (
	hptAgent = "hpt-agent"
	cfengine = "cfengine"

	shippedDir   = "/opt"
	shippedAgent = shippedDir + "/hpt-agent"
	shippedSelf  = shippedDir + "/peers"
)

// A tool is a contestant. Each has its default settings, apart from its command.
type tool struct {
	name, title, colour string
	// version is a shell command that prints it.
	version string
	// command applies the config, which a peer has in dir.
	command []string
	config  workload.Config
	dir     string
	// runs says how often each row is measured. The slow tools set how long the whole takes.
	runs map[rowName]int
	// seeded has hpt-agent converge the host of the row large, which would take the tool minutes.
	seeded bool
	// briefRepair has the tool repair drift with only the first hundred resources in its config.
	briefRepair bool
}

func tools() []tool {
	packaged := func(name string) string { return "dpkg-query -W -f '${source:Upstream-Version}' " + name }
	return []tool{{
		name: hptAgent, title: "hpt-agent", colour: "#0072b2", version: shippedAgent + " version | sed -n '1s/^hpt-agent //p'",
		command: []string{shippedAgent, "run", "--once"}, config: workload.TOML,
		runs: map[rowName]int{realistic: 21, realisticDaemon: 21, once: 41, daemonTOML: 41, daemonHCL: 41, large: 11, first: 3},
	}, {
		// Without --no-lock, it passes over any promise that it checked in the last minute.
		// Outside inputs, it validates the policy anew for every run.
		name: cfengine, title: "CFEngine", colour: "#d55e00", version: packaged("cfengine3"),
		command: []string{"cf-agent", "--no-lock"}, config: workload.CFEngine, dir: "/var/lib/cfengine3/inputs",
		runs: map[rowName]int{realistic: 3, once: 9, large: 3, first: 3},
	}, {
		name: "puppet", title: "Puppet", colour: "#009e73", version: packaged("puppet-agent"),
		command: []string{"puppet", "apply", "--hiera_config=/root/hiera.yaml", "/root/site.pp"}, config: workload.Puppet, dir: "/root",
		runs: map[rowName]int{realistic: 3, once: 3, large: 1, first: 3}, seeded: true, briefRepair: true,
	}, {
		name: "ansible", title: "Ansible", colour: "#b0578d", version: packaged("ansible-core"),
		command: []string{"ansible-playbook", "--inventory=localhost,", "/root/local.yml"}, config: workload.Ansible, dir: "/root",
		runs: map[rowName]int{once: 1, first: 1}, briefRepair: true,
	}}
}

func toolNamed(name string) (tool, bool) {
	all := tools()
	i := slices.IndexFunc(all, func(t tool) bool { return t.name == name })
	if i < 0 {
		return tool{}, false
	}
	return all[i], true
}
