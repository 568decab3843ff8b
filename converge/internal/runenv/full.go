package runenv

// Full reports whether the command is to trust nothing that earlier runs have cached, and
// to fill the caches anew. The answer holds once the state is open.
func (e *Env) Full() bool { return e.Options.Full }
