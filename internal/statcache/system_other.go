//go:build !linux

package statcache

import "time"

// Only Linux hosts are managed, so nothing is cached elsewhere.

func settle(int) Version { return Version{} }

func settleAt(int, string) Version { return Version{} }

func versionOfSys(any) Version { return Version{} }

func kernelTime() time.Time { return time.Now() }

func readMoment() moment { return moment{} }
