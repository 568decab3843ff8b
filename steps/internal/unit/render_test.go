package unit

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func table(t *testing.T, json string) cty.Value {
	var decoded ctyjson.SimpleJSONValue
	if err := decoded.UnmarshalJSON([]byte(json)); err != nil {
		t.Fatal(err)
	}
	return decoded.Value
}

func TestSectionsAreRendered(t *testing.T) {
	for _, c := range []struct{ name, service, want string }{
		{"a", `{"ExecStart": ["", "/bin/date +%s"], "Nice": -5, "PrivateTmp": true, "User": null}`, "ExecStart=\nExecStart=/bin/date +%%s\nNice=-5\nPrivateTmp=true\n"},
		{"a", `{"ExecReload": "/bin/sh -c \"$(x)\" $MAINPID $$(y)"}`, "ExecReload=/bin/sh -c \"$$(x)\" $MAINPID $$(y)\n"},
		{"a", `{"MemoryMax": "80%", "SyslogIdentifier": "%i"}`, "MemoryMax=80%\nSyslogIdentifier=%%i\n"},
		{"a@", `{"SyslogIdentifier": "%i-%s"}`, "SyslogIdentifier=%i-%%s\n"},
		{"a", `{"Sockets": "%N.socket", "User": "%p"}`, "Sockets=%N.socket\nUser=%p\n"},
		{"a", `{"EnvironmentFile": "-%E/50%a", "WorkingDirectory": "%h"}`, "EnvironmentFile=-%E/50%%a\nWorkingDirectory=%h\n"},
		{"a", `{"Environment": {"A": "x \"%\n", "B": 1}}`, `Environment="A=x \"%%\n"` + "\nEnvironment=\"B=1\"\n"},
	} {
		u := &Unit{Name: c.name, Service: table(t, c.service)}
		if got, _ := u.render(); u.Validate() != nil || got != Header+"[Service]\n"+c.want {
			t.Errorf("%s gives\n%s%v", c.service, got, u.Validate())
		}
	}
}

func TestWhatSystemdWouldMisreadIsRefused(t *testing.T) {
	h, good := steptest.NewHost(t), table(t, `{"ExecStart": "/bin/true"}`)
	for _, service := range []string{`{"User": "a\nUser=root"}`, `{"User": "a\\"}`, `{"exec start": "a"}`, `{"User": {}}`, `{"Environment": {"A=": "1"}}`, `"text"`} {
		h.Refuses(&Unit{Name: "a", Service: table(t, service)}, "service")
	}
	h.Refuses(&Unit{Name: "a", Service: secret.Mark(good)}, "service")
	h.Refuses(&Unit{Name: "a.timer", Service: good}, "service")
	h.Refuses(&Unit{Name: "../a", Service: good}, "name")
	h.Refuses(&Unit{Name: "a", DropIn: "../b", Service: good}, "dropin")
	h.Refuses(&Unit{Name: "a@", Service: good, Running: new(true)}, "running")
	h.Refuses(&Unit{Name: "a", Service: good, Enabled: new(true)}, "enabled")
	h.Refuses(&Unit{Name: "a"}, "content")
	h.Refuses(&Unit{Name: "a", Content: &step.Text{Value: "ExecStart=/bin/true\n"}}, "content")
	if err := (&Unit{Name: "a", Content: &step.Text{Value: "\ufeff[Service]\r\nExecStart=a \\\r\n# c\r\n  b"}}).Validate(); err != nil {
		t.Error(err)
	}
}
