package mount

import "testing"

func FuzzEntry(f *testing.F) {
	f.Add("LABEL=a\\040b /mnt/\\134 ext4 ro,context=\"a,b\" 0 2 # note\r\n")
	f.Add(`\ \0 \777`)
	f.Fuzz(func(t *testing.T, line string) {
		if e := parseEntry(line); e != nil && (e.Device == "" || e.Dest == "" || len(e.Options) == 0) {
			t.Errorf("%q has an empty field", e)
		}
	})
}
