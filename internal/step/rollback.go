package step

// A Rollback says how the changes of a kind are taken back when a revision fails.
type Rollback struct {
	Policy RollbackPolicy
	// Revert is required by the policy Reverts. Under Reconverges it serves the few changes
	// that have an Undo. It gets the step's first claim, and the
	// distinct values of Change.Undo since the good revision, oldest first.
	// A change may have been cut short, and a rollback may be repeated after a kill.
	Revert func(thing Thing, records []string) Reversal
	// RefreshOnly, if set, returns a step that refreshes as s does and does nothing
	// else, or nil. A rollback uses it when the good revision does not declare s.
	RefreshOnly func(s Step) Step
	// Condemns says that a failure of such a step shows the revision to be
	// unhealthy, as a failed check does, so that it is not tried again.
	Condemns bool
}

// A RollbackPolicy is what becomes of a kind's changes in a rollback.
type RollbackPolicy int

const (
	// Reconverges leaves the change, which the good revision's own step may set right.
	Reconverges RollbackPolicy = iota
	// Journaled changes are all made through Host.FS, whose journal puts them back.
	Journaled
	// Reverts has Rollback.Revert take back what is not in files. The journal does the rest.
	Reverts
	// GrantsAccess is for a step whose attributes say whom it lets in. The good
	// revision's step is held if the failed revision changed or removed it.
	GrantsAccess
	// KeepsAccounts is GrantsAccess, and also holds whatever the failed revision touched.
	KeepsAccounts
	// HoldsData is for a thing that loses data when it is made anew.
	HoldsData
)

// A Reversal is the steps that take a change back. Either may be nil.
type Reversal struct {
	// Before runs while the failed revision's files are still in place, and After
	// once the earlier ones are back.
	Before, After Step
	// Stops says that the thing is left switched off, and so needs no refresh.
	Stops bool
	// Restores says that the thing is put back as a file would be: the steps that the change
	// notified are refreshed again, and what the agent had created is its own again.
	Restores bool
}
