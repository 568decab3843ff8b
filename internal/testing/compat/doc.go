// Package compat holds what each release promised, and tests that this version
// keeps it. Its tests know the agent as its users do: by the binary, the
// reference pages and the exported Go names. The tests of nodes keep their own
// recordings, through Release.
//
// A folder in testdata is one release. Its scripts are written by hand, and its
// recorded folder by that release's code. Neither changes afterwards.
package compat
