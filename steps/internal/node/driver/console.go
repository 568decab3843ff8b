package driver

// WithConsole attaches the end of a guest's console to err, for the engine to show.
func WithConsole(err error, printed string) error {
	if printed == "" {
		return err
	}
	return consoleError{err, printed}
}

type consoleError struct {
	error
	printed string
}

func (e consoleError) Unwrap() error  { return e.error }
func (e consoleError) Output() string { return e.printed }
