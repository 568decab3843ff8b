package state

import (
	"os"
	"testing"
	"time"
)

func TestAnOverrunThatTheDiskDoesNotTakeIsRememberedAllTheSame(t *testing.T) {
	dir := Dir(t.TempDir())
	t.Cleanup(func() { _ = os.RemoveAll(dir.overflowPath()) })
	if _, found := dir.MakeOverflowCache(); !found {
		t.Skip("there is no second disk")
	}
	if err := os.MkdirAll(dir.path(overrunsFile+"/in the way"), 0o700); err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	if err := dir.SaveOverrun(Overrun{Key: "a", At: now, Until: now.Add(time.Hour)}); err != nil || len(dir.Overruns(now)) != 1 {
		t.Fatalf("got %v and %v", err, dir.Overruns(now))
	}
	if err := dir.ForgetOverrun("a"); err != nil || len(dir.Overruns(now)) != 0 {
		t.Errorf("got %v and %v", err, dir.Overruns(now))
	}
}
