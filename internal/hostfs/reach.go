package hostfs

import "path"

const (
	groupRights, groupSearch = 0o070, 0o010
	worldRights, worldSearch = 0o007, 0o001
)

// StatReachable is Stat, less the rights that the group or others cannot use because a
// folder above is closed to them. Folders for which ignore, if set, is true do not count.
func (f *FS) StatReachable(name string, ignore func(folder string) bool) (Info, error) {
	e, info, err := f.follow(name)
	if err != nil {
		return Info{}, pathError("read", name, err)
	}
	for folder := path.Dir(e.path()); folder != "/"; folder = path.Dir(folder) {
		above, err := f.Stat(folder)
		if err != nil {
			return Info{}, err
		}
		if above.Perms&worldSearch != 0 || ignore != nil && ignore(folder) {
			continue
		}
		info.Perms &^= worldRights
		if above.Perms&groupSearch == 0 || above.GID != info.GID {
			info.Perms &^= groupRights
		}
	}
	return info, nil
}
