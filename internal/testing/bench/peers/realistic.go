package main

import (
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

const (
	archiveFile = "/srv/app.tar.gz"
	// maxPackages bounds how many of the image's packages the realistic host declares.
	maxPackages = 300
)

// realisticHost returns that workload, once all that it copies from is in place.
func realisticHost(git *gitServer) (*workload.Workload, error) {
	installed, err := shell(`dpkg-query -W -f '${db:Status-Abbrev} ${Package}\n' | awk '$1 == "ii" { print $2 }' | sort -u`)
	if err != nil {
		return nil, err
	}
	packages := strings.Fields(installed)
	origins := workload.Origins{AppURL: git.urlOf(appRepository), ArchivePath: archiveFile}
	load, err := workload.Realistic(managedRoot, origins, packages[:min(len(packages), maxPackages)])
	if err != nil {
		return nil, err
	}
	if err := git.publish(appRepository, load.App); err != nil {
		return nil, err
	}
	return load, writeFile(archiveFile, string(load.Archive))
}
