package config

import "github.com/hpt-agent/hpt-agent/converge/internal/config/diag"

// Diagnostics are the errors and warnings of a compile.
type Diagnostics = diag.Diagnostics

// A Diagnostic is one of them.
type Diagnostic = diag.Diagnostic

// SeverityError is the severity that keeps a config from compiling.
const SeverityError = diag.SeverityError
