package libvirt

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/kdomanski/iso9660"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// cloudConfig is cloud-init's user data. It reads JSON as the YAML that it is.
type cloudConfig struct {
	Users        []cloudUser       `json:"users"`
	DisableRoot  bool              `json:"disable_root"`
	PasswordAuth bool              `json:"ssh_pwauth,omitempty"`
	HostKeys     map[string]string `json:"ssh_keys"`
	Files        []cloudFile       `json:"write_files,omitempty"`
	// Hosts has the guest's own name resolve, for which sudo would wait on DNS.
	Hosts string `json:"manage_etc_hosts"`
}

type cloudUser struct {
	Name string   `json:"name"`
	Keys []string `json:"ssh_authorized_keys"`
	Sudo string   `json:"sudo,omitempty"`
	// Lock stays off, since sshd without PAM refuses even a key to a locked account.
	Lock bool `json:"lock_passwd"`
	// FirstHash is for a new account only, and Hash for any.
	FirstHash string `json:"passwd,omitempty"`
	Hash      string `json:"hashed_passwd,omitempty"`
}

type cloudFile struct {
	Path     string `json:"path"`
	Encoding string `json:"encoding"`
	Content  []byte `json:"content"`
	Mode     string `json:"permissions"`
}

// envFiles keep the variables, which may be secret, from all but root and the login.
// That reads them by sudo, since cloud-init writes files before it makes users.
func envFiles(user, exports string) []cloudFile {
	const path = "/etc/hpt-agent.env"
	profile := fmt.Sprintf(`if [ -r %[1]s ]; then . %[1]s; elif [ "$(id -un)" = %[2]s ]; then eval "$(sudo -n cat %[1]s)"; fi`+"\n", path, sshguest.Quote(user))
	return []cloudFile{{path, "b64", []byte(exports), "0600"}, {"/etc/profile.d/hpt-agent.sh", "b64", []byte(profile), "0644"}}
}

func userData(spec driver.Spec, host sshguest.Key, authorized []string) ([]byte, error) {
	user := cloudUser{Name: sshguest.User(spec.Login), Keys: authorized}
	if user.Name != "root" {
		user.Sudo, user.FirstHash = "ALL=(ALL) NOPASSWD:ALL", "*"
	}
	if password := spec.Login.Password; password != "" {
		hash, err := sshguest.HashPassword(password)
		if err != nil {
			return nil, err
		}
		user.FirstHash, user.Hash = "", hash
	}
	config := cloudConfig{
		Users: []cloudUser{user}, PasswordAuth: user.Hash != "", Hosts: "localhost",
		HostKeys: map[string]string{"ed25519_private": string(host.Private), "ed25519_public": host.Public()},
	}
	exports, err := sshguest.Exports(spec.Env)
	if err != nil {
		return nil, err
	}
	if exports != "" {
		config.Files = envFiles(user.Name, exports)
	}
	return config.marshal()
}

const cloudConfigHeader = "#cloud-config\n"

func (c cloudConfig) marshal() ([]byte, error) {
	text, err := json.Marshal(c)
	return append([]byte(cloudConfigHeader), text...), err
}

// An ethernet is a device in version 2 of cloud-init's network config.
type ethernet struct {
	Match       map[string]string   `json:"match"`
	Name        string              `json:"set-name"`
	Addresses   []netip.Prefix      `json:"addresses"`
	Routes      []cloudRoute        `json:"routes,omitempty"`
	Nameservers map[string][]string `json:"nameservers,omitempty"`
}

type cloudRoute struct {
	To     netip.Prefix `json:"to"`
	Via    netip.Addr   `json:"via"`
	Metric int          `json:"metric,omitempty"`
}

func networkConfig(node wire.Node, nameservers []string) ([]byte, error) {
	if len(node.Links) == 0 {
		return []byte(`{"config": "disabled"}`), nil
	}
	devices := map[string]ethernet{}
	for i, link := range node.Links {
		device := ethernet{
			Match: map[string]string{"macaddress": node.MAC(link).String()}, Name: "eth" + strconv.Itoa(i), Addresses: []netip.Prefix{link.IP},
		}
		for _, route := range node.AllRoutes() {
			if by, _ := node.LinkTo(route.Via); by.Name != link.Name {
				continue
			}
			device.Routes = append(device.Routes, cloudRoute{route.Dst, route.Via, route.Metric})
			if route.Dst.Bits() == 0 && len(nameservers) > 0 {
				device.Nameservers = map[string][]string{"addresses": nameservers}
			}
		}
		devices[device.Name] = device
	}
	return json.Marshal(struct {
		Version   int                 `json:"version"`
		Ethernets map[string]ethernet `json:"ethernets"`
	}{2, devices})
}

// hostNameservers returns those of the host's that a guest could reach. Behind
// systemd's stub, the real ones are in the second file.
func hostNameservers() (servers []string) {
	for _, path := range []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"} {
		text, _ := os.ReadFile(path) // a host need not have either
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
				if ip, err := netip.ParseAddr(fields[1]); err == nil && ip.Is4() && !ip.IsLoopback() {
					servers = append(servers, ip.String())
				}
			}
		}
		if len(servers) > 0 {
			break
		}
	}
	return servers
}

// reseed writes the links and routes into the cloud-init seed, for the next boot. cloud-init
// applies a network config only to a new instance, so the instance ID includes its digest.
func (d *Driver) reseed(f folder, saved *record, spec driver.Spec) error {
	if !saved.Seeded {
		return nil
	}
	network, err := networkConfig(spec.Wiring, saved.Nameservers)
	if err != nil {
		return err
	}
	instance := fmt.Sprintf("%s-%.6x", saved.ID, sha256.Sum256(network))
	if _, err := os.Stat(f.seed()); err == nil && instance == saved.Instance {
		return nil
	}
	user, err := os.ReadFile(f.userData())
	var image []byte
	if err == nil {
		meta := fmt.Appendf(nil, "instance-id: %q\nlocal-hostname: %q\n", instance, spec.Hostname)
		image, err = iso(map[string][]byte{"meta-data": meta, "user-data": user, "network-config": network})
	}
	if err == nil {
		saved.Instance = "" // until the seed is whole
		err = d.save(f, *saved)
	}
	if err == nil {
		err = overwrite(f.seed(), image)
	}
	if err != nil {
		return fmt.Errorf("cannot make the guest's cloud-init seed: %w", err)
	}
	saved.Instance = instance
	return d.save(f, *saved)
}

// overwrite keeps the seed's inode and, by padding, its size. QEMU holds it open
// through a reboot from inside the guest, which must not bring old routes back.
func overwrite(path string, image []byte) error {
	const unit = 1 << 20
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(image, make([]byte, unit-len(image)%unit)...))
	return errors.Join(err, file.Sync(), file.Close())
}

func iso(files map[string][]byte) ([]byte, error) {
	writer, err := iso9660.NewWriter()
	if err != nil {
		return nil, err
	}
	defer func() { _ = writer.Cleanup() }()
	for name, text := range files {
		if err := writer.AddFile(bytes.NewReader(text), name); err != nil {
			return nil, err
		}
	}
	var image bytes.Buffer
	err = writer.WriteTo(&image, "cidata")
	return image.Bytes(), err
}
