package account

import (
	"fmt"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// BenchmarkAccounts is of a host with 300 users and 200 groups that steps declare.
func BenchmarkAccounts(b *testing.B) {
	if !testhost.Enter(b, testhost.Container) {
		return
	}
	h := steptest.NewHost(b)
	h.Sh(`for i in $(seq 0 299); do echo u$i:x:$((2000+i)):$((2000+i))::/home/u$i:/bin/bash >&3; echo u$i:x:$((2000+i)):; done 3>>/etc/passwd >>/etc/group
		for i in $(seq 0 199); do echo g$i:x:$((3000+i)):u$i,u$((i+200)); done >>/etc/group`)
	var steps []step.Step
	for i := range 200 {
		steps = append(steps, &Group{Name: fmt.Sprint("g", i)})
	}
	for i := range 300 {
		steps = append(steps, &User{Name: fmt.Sprint("u", i), Groups: []string{fmt.Sprint("g", i%200)}, Shell: "/bin/bash"})
	}
	b.Run("no change", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			h.InvalidateCache()
			for _, s := range steps {
				if change, err := s.Check(b.Context(), h.Host, step.Turn{Memo: h.Memo}); err != nil || change.Action != "" {
					b.Fatal(change, err)
				}
			}
		}
	})
	b.Run("reread after another step's change", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			h.InvalidateCache()
			if _, err := passwd.Load(h.Host); err != nil {
				b.Fatal(err)
			}
		}
	})
}
