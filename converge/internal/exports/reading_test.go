package exports_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
)

func TestAChangeCostsOnlyWhatChanged(t *testing.T) {
	w := newWorld(t)
	lb := w.host("lb")
	lb.want("", "")
	webs := w.exporters(3)
	lb.want("web1=1 web2=2 web3=3", "")
	for _, step := range []struct {
		name string
		work func()
		want requests
	}{
		{"an idle reader", func() { lb.want("web1=1 web2=2 web3=3", "") }, requests{gets: 1}},
		{"an idle writer", func() { webs[1].mustExport("2") }, requests{}},
		{"a write", func() { webs[1].mustExport("20") }, requests{puts: 2}},
		{"reading it", func() { lb.want("web1=1 web2=20 web3=3", "") }, requests{gets: 2, lists: 1}},
		{"the hourly check", func() { w.now += time.Hour; webs[1].mustExport("20") }, requests{gets: 1}},
	} {
		if got := w.spent(step.work); got != step.want {
			t.Errorf("%s took %+v, want %+v", step.name, got, step.want)
		}
	}
}

func TestWithdrawalsAreObeyedDownToTheLastHost(t *testing.T) {
	w := newWorld(t)
	webs, lb := w.exporters(3), w.host("lb")
	lb.want("web1=1 web2=2 web3=3", "")
	webs[0].mustExport("")
	if names, err := exports.Forget(t.Context(), w, "web2", w.instant()); err != nil || len(names) != 1 {
		t.Fatal(names, err)
	}
	lb.want("web3=3", "")
	// A failing host may withdraw, though it may not publish.
	if err := webs[2].finish(exports.Run{Declared: map[string]string{"other": "1"}}); err != nil {
		t.Fatal(err)
	}
	lb.want("", "")
	if _, ok := w.objects[exports.Key("other", "web3")]; ok || len(webs[2].published.Names) > 0 {
		t.Errorf("a failing host has published: %+v", webs[2].published)
	}
}

func TestAForgottenHostComesBackOnlyWhenItIsWell(t *testing.T) {
	w := newWorld(t)
	web, lb := w.exporters(1)[0], w.host("lb")
	if _, err := exports.Forget(t.Context(), w, "web1", w.instant()); err != nil {
		t.Fatal(err)
	}
	w.now += time.Hour
	if err := web.finish(exports.Run{}); err != nil {
		t.Fatal(err)
	}
	lb.want("", "")
	w.now += time.Hour
	web.mustExport("1")
	lb.want("web1=1", "")
}

func TestForgetDeletesOnlyOldWithdrawals(t *testing.T) {
	w := newWorld(t)
	webs := w.exporters(4)
	webs[0].mustExport("")
	webs[1].mustExport(`"aaaaaa"`) // as long as a withdrawal
	w.now += 31 * 24 * time.Hour
	webs[2].mustExport("")
	if _, err := exports.Forget(t.Context(), w, "web4", w.instant()); err != nil {
		t.Fatal(err)
	}
	if _, kept := w.objects[exports.Key("backend", "web1")]; kept || len(w.objects) != 4 {
		t.Errorf("the bucket has %v", w.objects)
	}
}

func TestTheLastAnswerStandsWhileTheBucketIsDown(t *testing.T) {
	w := newWorld(t)
	w.exporters(2)
	lb, fresh := w.host("lb"), w.host("new")
	lb.want("web1=1 web2=2", "")
	for _, broken := range []struct {
		on  string
		err error
	}{{"stamp", errDown}, {"hosts/", errDown}, {".json", fs.ErrPermission}, {"web2.json", errDown}} {
		w.fail = func(_, key string) error {
			if strings.HasSuffix(key, broken.on) {
				return broken.err
			}
			return nil
		}
		r := fresh.begin()
		if values, err := fresh.ask(r); !errors.Is(err, broken.err) || !r.Unanswered() {
			t.Errorf("with %s failing, a new host got %v and %v", broken.on, values, err)
		}
	}
	w.fail = func(_, _ string) error { return errDown }
	lb.want("web1=1 web2=2", "the last answer stands")
	w.fail = nil
	if got := w.spent(func() { fresh.want("web1=1 web2=2", "") }); got.gets != 2 {
		t.Errorf("a first reading that was cut short began again: %+v", got)
	}
}

func TestAnEmptiedBucketIsHeldUntilEachHostIsBack(t *testing.T) {
	w := newWorld(t)
	webs, lb := w.exporters(4), w.host("lb")
	lb.want("web1=1 web2=2 web3=3 web4=4", "")
	clear(w.objects)
	lb.want("web1=1 web2=2 web3=3 web4=4", "stays for web1, web2, web3, web4")

	w.now += 2 * time.Hour
	webs[0].mustExport("1")
	webs[1].mustExport("20")
	webs[2].mustExport("3")
	lb.want("web1=1 web2=20 web3=3 web4=4", "stays for web4")
	confirming := lb.begin()
	confirming.Confirmed = true
	lb.wantOf(confirming, "web1=1 web2=20 web3=3", "")
	lb.want("web1=1 web2=20 web3=3", "")
}

func TestAReaderThatMissedTheEmptyingStillHolds(t *testing.T) {
	w := newWorld(t)
	webs, lb := w.exporters(3), w.host("lb")
	lb.want("web1=1 web2=2 web3=3", "")
	clear(w.objects)
	w.now += time.Hour
	webs[0].mustExport("1")
	webs[1].mustExport("2")
	lb.want("web1=1 web2=2 web3=3", "stays for web3")
}

func TestLossesAddUpWhileABucketIsBeingEmptied(t *testing.T) {
	w := newWorld(t)
	w.exporters(3)
	lb := w.host("lb")
	lb.want("web1=1 web2=2 web3=3", "")
	lose := func(host string, after time.Duration) {
		delete(w.objects, exports.Key("backend", host))
		w.now += after
	}
	lose("web1", 15*time.Minute)
	lb.want("web2=2 web3=3", "")
	lose("web2", 15*time.Minute)
	lb.want("web1=1 web2=2 web3=3", "stays for web1, web2")
}

func TestAWriterThatIsKilledBeforeItsStamp(t *testing.T) {
	w := newWorld(t)
	webs, lb := w.exporters(2), w.host("lb")
	lb.want("web1=1 web2=2", "")
	kill := func(h *host, value string) {
		w.fail = func(method, key string) error {
			if method == "PUT" && strings.HasSuffix(key, "stamp") {
				return errDown
			}
			return nil
		}
		// All that it has stored is what it owes.
		stored := h.published.After(exports.Run{Host: h.name, Declared: map[string]string{"backend": value}, Good: true})
		_ = h.export(value)
		h.published, w.fail = stored, nil
	}
	kill(webs[0], "10")
	webs[0].mustExport("10")
	lb.want("web1=10 web2=2", "")

	// One whose next revision exports nothing still takes its object back.
	web3 := w.host("web3")
	kill(web3, "3")
	web3.mustExport("")
	lb.want("web1=10 web2=2", "")

	// One that never runs again is found by the next listing.
	kill(webs[1], "20")
	w.now += 15 * time.Minute
	lb.want("web1=10 web2=20", "")
}

func TestDamagedObjectsStopNoReader(t *testing.T) {
	for name, text := range map[string]string{
		"empty":     "",
		"cut":       `{"format":1,"val`,
		"no value":  `{"format":1}`,
		"newer":     `{"format":2,"value":1}`,
		"null":      `{"format":1,"value":{"port":null}}`,
		"exponent":  `{"format":1,"value":1e99999999}`,
		"deep":      `{"format":1,"value":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}",
		"too large": `{"format":1,"value":"` + strings.Repeat("a", 7<<20) + `"}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			webs, lb := w.exporters(2), w.host("lb")
			lb.want("web1=1 web2=2", "")
			_ = w.Put(t.Context(), exports.Key("backend", "web1"), []byte(text))
			for _, stranger := range []string{"../../etc/passwd", "a b", ".hidden", "x\ny", ""} {
				_ = w.Put(t.Context(), exports.Key("backend", stranger), exports.Object("0"))
			}
			webs[1].mustExport("20")
			lb.want("web1=1 web2=20", `"backend" of web1`)
			w.host("new").want("web2=20", `"backend" of web1`)

			w.now += time.Hour
			webs[0].mustExport("1")
			lb.want("web1=1 web2=20", "")
		})
	}
}

func TestANameThatGrowsTooLargeKeepsItsLastAnswer(t *testing.T) {
	w := newWorld(t)
	w.exporters(1)
	lb := w.host("lb")
	lb.want("web1=1", "")
	for _, h := range w.exporters(400) {
		h.mustExport(`"` + strings.Repeat("a", 16_000) + `"`)
	}
	lb.want("web1=1", "more than 6 MiB")
}
