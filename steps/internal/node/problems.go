package node

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// problems collects the validation errors of a step.
type problems []error

func (f *problems) add(attribute, format string, args ...any) {
	*f = append(*f, step.Invalid(attribute, fmt.Sprintf(format, args...)))
}

// check reports whether err is nil, and otherwise blames the attribute for it.
func (f *problems) check(attribute string, err error) bool {
	if err != nil {
		f.add(attribute, "%v", err)
	}
	return err == nil
}

func (f *problems) size(attribute, text string) {
	_, err := parseSize(text)
	f.check(attribute, err)
}

func (f *problems) between(attribute string, number *int, least, most int) {
	if number != nil && (*number < least || *number > most) {
		f.add(attribute, "it must be from %d to %d", least, most)
	}
}

func (f *problems) port(attribute string, number *int) { f.between(attribute, number, 1, 65535) }

func (f *problems) err() error { return errors.Join(*f...) }

func at(block string, index int, attribute string) string {
	return strings.TrimSuffix(block+"["+strconv.Itoa(index)+"]."+attribute, ".")
}
