package config_test

import (
	"strings"
	"testing"
)

func unnamed(cmd string) string { return "[[exec]]\ncmd = " + quote(cmd) + "\n" }

func TestAnAddressLeavesOutLikelyPasswords(t *testing.T) {
	for cmd, words := range map[string]string{
		"make install":                          "make-install-",
		`echo "it's done" >/tmp/x`:              "echo-it-s-done-tmp-x-",
		"echo root:hunter2 | chpasswd":          "echo-chpasswd-",
		"PGPASSWORD=hunter2 psql":               "psql-",
		"mysql --password=hunter2 db":           "mysql-db-",
		"sqlplus scott/hunter2@db":              "sqlplus-",
		`PW="my hunter2" login`:                 "login-",
		`PW=my\ hunter2 login`:                  "login-",
		`PW="a\" hunter2" login`:                "login-",
		"PW=$(echo hunter2) login":              "login-",
		"PW=`echo hunter2` login":               "login-",
		`curl -H 'Token: a hunter2' x`:          "curl-h-x-",
		"echo password = hunter2":               "echo-password-",
		"echo password:\thunter2":               "echo-",
		"curl https://a.example -u bob hunter2": "curl-",
		"mysql -phunter2 db":                    "mysql-db-",
		"mkdir -p /srv":                         "mkdir-p-srv-",
		"sshpass -p hunter2 ssh a":              "sshpass-",
		"join --token hunter2 now":              "join-token-",
		"echo hunter2 | passwd --stdin bob":     "echo-passwd-",
		`printf '%s' hunter2|sudo -S id`:        "printf-s-",
		"htpasswd -b f bob hunter2":             "htpasswd-",
		"mysqladmin password hunter2":           "mysqladmin-password-",
		"redis-cli -a hunter2 ping":             "redis-cli-a-ping-",
		"kinit bob <<< hunter2":                 "kinit-bob-",
		"up --authkey hunter2 now":              "up-authkey-now-",
		"A=hunter2":                             "",
	} {
		address := string(mustCompile(t, tomlSite(unnamed(cmd)).options()).Steps[0].Address)
		if digest, ok := strings.CutPrefix(address, "exec."+words); !ok || len(digest) != 8 {
			t.Errorf("%s is called %s, want exec.%s and a digest", cmd, address, words)
		}
	}
}

func TestCommandsThatDifferOnlyInAHiddenWordKeepTheirAddresses(t *testing.T) {
	a, b := unnamed("A=1 make"), unnamed("A=2 make")
	one, other := mustCompile(t, tomlSite(a+b+a).options()).Steps, mustCompile(t, tomlSite(b+a).options()).Steps
	if one[0].Address == one[1].Address || one[0].Address != other[1].Address || one[1].Address != other[0].Address || one[2].Address != one[0].Address+"-2" {
		t.Errorf("addresses: %s, %s and %s, then %s and %s", one[0].Address, one[1].Address, one[2].Address, other[0].Address, other[1].Address)
	}
}

// The full address is what release 1.0 stored, and printed for people to copy.
func TestTheFullAddressStillNamesAStep(t *testing.T) {
	const full, short = "exec.pw-hunter2-login-5679390d", "exec.login-5679390d"
	login := unnamed("PW=hunter2 login")
	steps := mustCompile(t, tomlSite(login+login).options()).Steps
	if steps[0].StateKey() != full || steps[1].StateKey() != full+"-2" {
		t.Errorf("the keys in the state are %s and %s", steps[0].StateKey(), steps[1].StateKey())
	}
	if selected, err := mustCompile(t, tomlSite(login).options()).Select(lines(full)); len(selected) != 1 {
		t.Errorf("--only %s selects %v: %v", full, selected, err)
	}
	shown := short + ` cmd="PW=hunter2 login"`
	tell(t, []story{
		{name: "notify", repo: tomlSite(group("g", "notify = '"+full+"'") + login), steps: lines("group.g >"+short, shown)},
		{name: "a pattern", repo: tomlSite(group("g", "depends_on = 'exec.pw-*'") + login), steps: lines(shown, "group.g <"+short)},
		{name: "hpt::overrides", repo: withData(tomlSite(login), "hpt::overrides: {"+full+": {when: false}}", "")},
		{name: "a later file", repo: layered("a.toml", login, command(strings.TrimPrefix(full, "exec."), "when = false"))},
	})
}
