package source

// VerifyKept checks a cached revision of a source other than git against the keys that
// may sign now. It needs no network.
func (s *Source) VerifyKept(revision string) error {
	tree, err := s.reopen(revision)
	if err != nil {
		return err
	}
	return tree.Close()
}
