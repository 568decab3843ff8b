package wire

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

const (
	firewalldZones = "/etc/firewalld/zones"
	firewalldTable = "firewalld"
	zoneName       = "hpt-agent"
	zoneFile       = firewalldZones + "/" + zoneName + ".xml"

	// The target covers forwarded packets, and the last rule only those for the host. Unlike a
	// policy, that works in every version since 0.7.
	zoneText = `<?xml version="1.0" encoding="utf-8"?>
<zone target="ACCEPT">
  <short>hpt-agent</short>
  <description>The networks of hpt-agent's nodes. Their packets are forwarded, and reach only those services of this host that you add.</description>
  <interface name="` + bridgePrefix + `+"/>
  <protocol value="icmp"/>
  <rule priority="32767"><reject/></rule>
</zone>
`

	reloadPatience = 2 * time.Minute
)

// ensureZone gives the agent's bridges a zone of firewalld, whose last rule would otherwise reject
// their packets. The zone is permanent, so that no reload, restart or reboot cuts a network off.
// It is written once, and is then the administrator's to edit.
func (b *bridge) ensureZone() error {
	if _, err := os.Stat(firewalldZones); err != nil || !inSystemNamespace() {
		return nil //nolint:nilerr // firewalld is not installed, or filters another namespace
	}
	rules, err := b.ns.nft()
	if err != nil {
		return err
	}
	running, err := rules.HasChain(firewalldTable, "")
	if err != nil {
		return err
	}
	loaded, err := rules.HasChain(firewalldTable, zoneName)
	if err != nil {
		return err
	}
	switch zones := zonesWithBridges(); {
	case len(zones) == 0:
		if _, err := os.Stat(zoneFile); err == nil {
			return nil // the administrator has taken the bridges out of it
		}
		return b.pass.Fix("firewalld zone", "absent", zoneName, func() error {
			if err := hostfs.WriteFile(zoneFile, []byte(zoneText), 0o644, hostfs.Synced); err != nil {
				return err
			}
			return b.reloadFirewalld(running)
		})
	case running && !loaded && slices.Contains(zones, zoneFile):
		return b.pass.Fix("firewalld zone", "not loaded", zoneName, func() error { return b.reloadFirewalld(true) })
	}
	return nil
}

// zonesWithBridges returns the files of the zones that have one of the agent's bridges. Firewalld
// fails to start if two zones have the same interface.
func zonesWithBridges() []string {
	files, _ := filepath.Glob(firewalldZones + "/*.xml")
	return slices.DeleteFunc(files, func(file string) bool {
		text, _ := os.ReadFile(file)
		return !bytes.Contains(text, []byte(bridgePrefix))
	})
}

// reloadFirewalld has firewalld read the zone. One that is not known to be running may be, with
// iptables as its backend, or else reads the zone when it starts.
func (b *bridge) reloadFirewalld(running bool) error {
	rules := b.ns.rules
	hadDocker, err := rules.HasDockerChain()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), reloadPatience)
	defer cancel()
	output, reloadErr := b.pass.Host.Proc.Run(ctx, proc.Command{Argv: []string{"firewall-cmd", "--reload"}})
	rules.Forget()
	if reloadErr != nil && !running {
		return nil
	}
	if reloadErr != nil {
		// The command gives up after 25 seconds, while a busy firewalld carries on.
		loaded, err := await(rules, func() (bool, error) { return rules.HasChain(firewalldTable, zoneName) })
		if !loaded {
			return cmp.Or(err, fmt.Errorf("firewall-cmd --reload: %w%s", reloadErr, proc.Quote(output)))
		}
	}
	if hadDocker { // the reload flushes Docker's chains, and the network's exemptions need one of them back
		_, err = await(rules, rules.HasDockerChain)
	}
	return err
}

// await asks until the answer is yes, or reloadPatience is over.
func await(rules *nft.Conn, ask func() (bool, error)) (bool, error) {
	for end := time.Now().Add(reloadPatience); ; time.Sleep(200 * time.Millisecond) {
		if yes, err := ask(); yes || err != nil || time.Now().After(end) {
			return yes, err
		}
		rules.Forget()
	}
}
