package pkg

import "testing"

// asks sets a package up from its answers, and wipes the password as real packages do.
const asks = `. /usr/share/debconf/confmodule
db_get t-app/name; printf '%s' "$RET" >/tmp/name
db_get t-app/password || RET=; printf '%s' "$RET" >/tmp/password; db_set t-app/password "" || :
db_set t-app/zone from-its-file || :
echo >>/tmp/set-ups`

func TestAnswersReachThePackage(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		const name = `-it's "$(id)" 100% #1`
		f.repo.Publish(built{Name: "t-app", Version: "1-1", Script: asks})
		app := &Package{Name: "t-app", Debconf: map[string]string{"t-app/name": name, "t-app/password": "hunter2"}}
		f.Converge(app, "create; version absent>installed; t-app/name >"+name+"; t-app/password >(sensitive)")
		f.Expect("cat /tmp/name /tmp/password; ! grep hunter2 "+debconfAnswers, name+"hunter2")
		f.quiet(app)

		f.Sh("echo t-app t-app/name string other | debconf-set-selections; dpkg-reconfigure t-app")
		f.Converge(app, "update; t-app/name other>"+name)
		app.Debconf["t-app/password"] = "hunter3"
		f.Converge(app, "update; t-app/password >(sensitive)")
		f.Expect("cat /tmp/name /tmp/password; wc -l </tmp/set-ups", name+"hunter34")

		f.Secrets.Add("s3cret-name")
		f.Fails(&Package{Name: "t-app", Debconf: map[string]string{"t-app/name": "s3cret-name"}}, "everyone could read")

		app.Debconf["t-app/zone"] = "UTC"
		f.Fails(app, "replaced it with one from its own files")
		f.Fails(app, "replaced it with one from its own files")
		f.Expect("wc -l </tmp/set-ups", "5")
	})
}

func TestPasswordsByOtherNamesAndQuestionsThatAreDropped(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-app", Version: "1-1", Script: ". /usr/share/debconf/confmodule\ndb_unregister t-app/once"})
		app := &Package{Name: "t-app", Debconf: map[string]string{"t-app/once": "a", "t-app/db/app-pass": "hunter2"}}
		f.Converge(app, "create; version absent>installed; t-app/db/app-pass >(sensitive); t-app/once >a")
		f.Sh("! grep -e hunter2 -e 'Name: t-app/once' " + debconfAnswers)
		f.quiet(app)
	})
}

func TestADirectoryServerIsNeverSetUpAgain(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.repo.Publish(built{Name: "slapd", Version: "99-1", Script: asks})
		server := &Package{Name: "slapd", Debconf: map[string]string{"t-app/name": "a", "t-app/password": "hunter2"}}
		f.Converge(server, "create; version absent>installed; t-app/name >a; t-app/password >(sensitive)")
		for question := range server.Debconf {
			_ = f.Memo.Set(answerNote("slapd", question), "") // the state is started afresh
		}
		f.prepare(server)
		f.quiet(server)
		server.Debconf["t-app/password"] = "hunter3"
		f.Fails(server, "an empty one")
		f.Expect("wc -l </tmp/set-ups", "1")
	})
}
