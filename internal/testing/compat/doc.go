// Package compat holds what each release promised, and tests that this version
// keeps it. It has only tests, which know the agent as its users do: by the
// binary, the reference pages and the exported Go names.
//
// A folder in testdata is one release. Its scripts are written by hand, and its
// recorded folder by that release's code. Neither changes afterwards.
package compat
