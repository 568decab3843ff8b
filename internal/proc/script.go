package proc

import (
	"bytes"
	"io"
	"os"
	"strings"
)

// scriptPath is where a child finds its script: the first inherited file.
const scriptPath = "/dev/fd/3"

// interpreter returns the argv that runs script. As in the kernel, all that
// follows the program on a #! line is one argument.
func interpreter(script []byte) []string {
	first, _, _ := bytes.Cut(script, []byte("\n"))
	line, ok := strings.CutPrefix(string(first), "#!")
	if !ok {
		return []string{"/bin/sh", "-e", scriptPath}
	}
	line = strings.TrimSpace(line)
	if gap := strings.IndexAny(line, " \t"); gap >= 0 {
		return []string{line[:gap], strings.TrimSpace(line[gap:]), scriptPath}
	}
	return []string{line, scriptPath}
}

func scriptFile(script []byte) (*os.File, error) {
	file, err := anonymousFile()
	if err != nil {
		return nil, err
	}
	if _, err = file.Write(script); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err == nil {
		err = seal(file)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
