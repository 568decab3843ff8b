package node_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

func TestSSHAccess(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "ssh", "sshd", "ssh-keygen")
	s := newSite(t)
	image := dockertest.Load(t, dockertest.Recipe{Cmd: []string{"sleep", "9999"}, Programs: []string{"sshd", "ssh-keygen"}})
	secrets := []string{"a-token-from-the-environment"}
	s.env = []string{"TOKEN=" + secrets[0], "ENGINE=unix:///var/run/docker.sock"}
	for _, name := range []string{"ANN", "BOB"} {
		key := s.host.Run("cd " + s.dir + "; ssh-keygen -q -t ed25519 -N '' -f " + name + "; cat " + name + ".pub")
		s.env, secrets = append(s.env, name+"="+key), append(secrets, strings.Fields(key)[1])
	}
	login := func(name, ip, port string) string {
		return s.host.Run("ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error" +
			" -i " + filepath.Join(s.dir, name) + " -p " + port + " root@" + ip + " cat /token 2>&1 || true")
	}
	refused := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Fatalf("ssh said %q, want %q", got, want)
		}
	}
	access := func(name string, body ...string) string {
		return block(`resource "sysbox_ssh_access" "`+name+`"`, append(body, "node = sysbox_node.app.id")...)
	}
	base := block(`substrate "docker"`, `alias = "local"`, `host = env("ENGINE")`) + imageBlock(image.Name) + lanBlock +
		nodeBlock("app", linkBlock(10), `env = { TOKEN = env("TOKEN") }`,
			block(`provisioner "exec"`, `program = "[ $TOKEN = ${env("TOKEN")} ] && echo welcome >/token"`))
	s.push(base + access("team", `authorized_keys = [env("ANN"), env("BOB")]`) +
		access("local", `authorized_keys = [env("BOB")]`, `bind_ip = "127.0.0.1"`, "port = 2222"))
	s.runs("create network.lan", "create node.app", "create ssh_access.team", "create ssh_access.local")
	equal(t, "Ann's login", login("ANN", "10.72.0.10", "22"), "welcome")
	equal(t, "Bob's login through the host", login("BOB", "127.0.0.1", "2222"), "welcome")
	refused(login("ANN", "127.0.0.1", "2222"), "Permission denied (publickey).")
	s.runs()
	app := s.node("node.app")
	app.shows("grep Listen /etc/hpt-agent-ssh/2222/config", "10.72.0.10")
	wantNoSecrets(s, app, append(secrets, "/var/run/docker.sock"))

	t.Log("A key is revoked, and the server comes back with its node.")
	dockertest.Docker(t, "stop", app.id)
	s.push(base + access("team", `authorized_keys = [env("BOB")]`))
	s.runs("update node.app state", "update ssh_access.team server,authorized_keys", "remove ssh_access.local")
	refused(login("ANN", "10.72.0.10", "22"), "Permission denied (publickey).")
	refused(login("BOB", "127.0.0.1", "2222"), "Connection refused")
	equal(t, "Bob's login", login("BOB", "10.72.0.10", "22"), "welcome")

	t.Log("Where the node serves SSH itself, only marked lines come and go.")
	app.shows(`mkdir /root/.ssh; echo "# mine" >/root/.ssh/authorized_keys; ssh-keygen -q -t ed25519 -N "" -f /key
		/usr/sbin/sshd -f /dev/null -h /key -p 2201 -o PermitRootLogin=yes
		/usr/sbin/sshd -f /dev/null -h /key -p 2200; until nc 127.0.0.1 2200 </dev/null; do sleep 0.1; done`, "SSH-2.0")
	s.edit("site.hcl", `authorized_keys = [env("BOB")]`, "authorized_keys = [env(\"BOB\")]\nport = 2201")
	s.fails("the node's own SSH server has port 2201, and takes passwords", "run", "--once")
	refused(login("BOB", "10.72.0.10", "2201"), "Permission denied")
	s.edit("site.hcl", "2201", "2200")
	s.runs("create ssh_access.team")
	refused(login("BOB", "10.72.0.10", "22"), "Connection refused")
	equal(t, "Bob's login to the node's own server", login("BOB", "10.72.0.10", "2200"), "welcome")

	t.Log("A server of the node's own that is slow to start keeps its port.")
	app.shows(`kill $(ps | grep '[-]p 2200' | sed 's/^ *//; s/ .*//'); while nc 127.0.0.1 2200 </dev/null; do sleep 0.1; done`, "")
	dockertest.Docker(t, "exec", "-d", app.id, "sh", "-c", "until ps | grep -q 'slee[p] 1$'; do sleep 0.1; done; /usr/sbin/sshd -f /dev/null -h /key -p 2200")
	s.runs("update ssh_access.team server")
	app.shows("cat /etc/hpt-agent-ssh/2200/shared", "/root/.ssh/authorized_keys")
	s.push(base)
	s.runs("remove ssh_access.team")
	refused(login("BOB", "10.72.0.10", "2200"), "Permission denied")
	keys, _ := app.sh("cat /root/.ssh/authorized_keys")
	equal(t, "root's own keys", keys, "# mine")

	app.shows("rm /usr/sbin/sshd", "")
	s.push(base + access("team", `authorized_keys = [env("ANN")]`))
	s.fails("the node has no SSH server", "run", "--once")
	s.succeeds("destroy", "--yes")
	equal(t, "the containers", strings.Join(s.containers(), " "), "")
	wantNoSecrets(s, container{}, secrets)
}

// The state has no private key, so this takes the node's declaration.
func TestSSHAccessIsRevokedOverSSH(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "sshd", "ssh-keygen")
	s := newSite(t)
	image := dockertest.Load(t, dockertest.Recipe{Cmd: []string{"/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", "/keys/host"}, Programs: []string{"sshd"}})
	guest := s.host.Run("cd " + s.dir + `; for key in host agent guest; do ssh-keygen -q -t ed25519 -N '' -f $key; done
		mkdir -m 700 ssh empty; cp agent.pub ssh/authorized_keys; echo 'root:*:::::::' >shadow; cat guest.pub`)
	base := imageBlock(image.Name) + lanBlock + nodeBlock("app", linkBlock(10),
		block(`connection "ssh"`, `private_key = "~/agent"`, "insecure_skip_host_key_check = true"),
		dockerBlock(strings.ReplaceAll(`binds = ["~:/keys", "~/ssh:/root/.ssh", "~/empty:/run/sshd", "~/shadow:/etc/shadow"]`, "~", s.dir)))
	s.push(base + block(`resource "sysbox_ssh_access" "guest"`, "node = sysbox_node.app.id", `authorized_keys = ["`+guest+`"]`))
	s.runs("create network.lan", "create node.app", "create ssh_access.guest")
	s.host.Shows("cat "+s.dir+"/ssh/authorized_keys", guest)
	s.push(base)
	s.runs("remove ssh_access.guest")
	s.host.Run("cd " + s.dir + "; cmp agent.pub ssh/authorized_keys")
}

// wantNoSecrets searches the state, all that was printed, and a container's labels.
func wantNoSecrets(s *site, c container, secrets []string) {
	s.t.Helper()
	places := map[string][]byte{"the output": s.printed.Bytes()}
	if c.id != "" {
		places["the labels"] = []byte(c.inspect("{{.Name}} {{json .Config.Labels}}"))
	}
	err := filepath.WalkDir(s.stateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "gate" { // which is the agent itself
			places[path], err = os.ReadFile(path)
		}
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	for place, text := range places {
		for _, secret := range secrets {
			if bytes.Contains(text, []byte(secret)) {
				s.t.Errorf("%s holds %q", place, secret)
			}
		}
	}
}
