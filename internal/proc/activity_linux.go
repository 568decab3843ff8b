package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// activity returns a text that changes whenever a process in leader's session, or below one,
// does anything. It is "" if that cannot be told, or if one of them has a socket open.
func activity(leader int) string {
	entries, _ := os.ReadDir("/proc")
	children := map[string][]string{}
	var family []string
	for _, entry := range entries {
		pid := entry.Name()
		switch fields := statFields(pid); {
		case fields == nil || pid[0] > '9':
		case fields[sessionField] == strconv.Itoa(leader):
			family = append(family, pid)
		default:
			children[fields[parentField]] = append(children[fields[parentField]], pid)
		}
	}
	var text strings.Builder
	for i := 0; i < len(family); i++ {
		pid := family[i]
		family = append(family, children[pid]...)
		delete(children, pid)
		fields := statFields(pid)
		transferred, err := os.ReadFile("/proc/" + pid + "/io")
		// In any other state than sleep or a stop, it is computing or waits for a disk.
		if err != nil || fields == nil || fields[stateField] != "S" && fields[stateField] != "T" || mayHaveSocket(pid) {
			return ""
		}
		text.WriteString(pid + " " + strings.Join(fields[firstFaultField:lastTimeField+1], " ") + string(transferred))
	}
	return text.String()
}

func mayHaveSocket(pid string) bool {
	descriptors, err := os.ReadDir("/proc/" + pid + "/fd")
	return err != nil || slices.ContainsFunc(descriptors, func(descriptor os.DirEntry) bool {
		target, _ := os.Readlink("/proc/" + pid + "/fd/" + descriptor.Name())
		return strings.HasPrefix(target, "socket:")
	})
}
