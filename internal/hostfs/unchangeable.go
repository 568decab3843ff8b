package hostfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
)

// ErrImmutable is matched by the error for a path that chattr protects, or whose folder it does.
var ErrImmutable = errors.New("protected by chattr")

type immutableError struct{ path, attribute, flag string }

func (e *immutableError) Error() string {
	return fmt.Sprintf("%s is %s, even for root; run chattr -%s on it first", e.path, e.attribute, e.flag)
}

func (*immutableError) Unwrap() error { return ErrImmutable }

// CheckReplaceable returns an error if not even root could create, replace or remove name.
// The kernel's own errors for that, such as "no such file", would hide the cause.
func (f *FS) CheckReplaceable(name string) error {
	e, err := f.locate(name)
	for missing := name; errors.Is(err, fs.ErrNotExist); {
		missing = path.Dir(missing)
		if e, err = f.locate(missing); err == nil {
			e.name += name[len(missing):]
		}
	}
	if err != nil {
		return nil //nolint:nilerr // the change itself reports a path that cannot be walked
	}
	return pathError("change", name, e.checkReplaceable())
}

// CheckMetaSettable returns an error if not even root could change the mode or owner of name.
func (f *FS) CheckMetaSettable(name string) error {
	e, _, err := f.follow(name)
	if err != nil {
		return nil //nolint:nilerr // the change itself reports a path that cannot be walked
	}
	return pathError("change", name, e.checkAttributes())
}

func (e entry) checkReplaceable() error {
	return cmp.Or(e.checkFileSystem(), entry{e.dir, "."}.checkAttributes(), e.checkAttributes())
}
