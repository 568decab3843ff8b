package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A service behind a socket does not choose its own port. systemd opens the port
// when the socket starts, and hands the same one to every start of the service.
// So a refresh must also reopen a socket whose settings have changed. Others stay
// open, since they are what keeps a restart from refusing connections.

// planSockets finds the sockets that a refresh of the service has to look at.
func (s *Service) planSockets(ctx context.Context, host *step.Host, turn step.Turn, todo *plan) error {
	if !todo.unit.isService() || is(s.running(), false) || is(s.Masked, true) || todo.unit.masked() || !turn.Notified && !todo.job.refreshes() {
		return nil
	}
	all, err := activators(ctx, host, todo.unit)
	for _, socket := range all {
		declared := stepFor(host, socket)
		stopped := declared != nil && (declared.Absent || is(declared.running(), false))
		if socket.isSocket() && !stopped && (socket.up() || interrupted.isSet(turn.Memo, socket)) {
			todo.sockets = append(todo.sockets, socket)
		}
	}
	return err
}

// withoutSocketNotification drops a notification that is only about the files of a socket
// which needs nothing from this step: it is not active, or has a step of its own.
func (s *Service) withoutSocketNotification(ctx context.Context, host *step.Host, turn step.Turn) (step.Turn, error) {
	name := socketName(s.unitName())
	isOther := func(cause step.Thing) bool { return !definesSocket(cause, name) }
	if !turn.Notified || len(turn.Causes) == 0 || slices.ContainsFunc(turn.Causes, isOther) {
		return turn, nil
	}
	socket, err := lookUp(ctx, host, name)
	if err == nil {
		turn.Notified = interrupted.isSet(turn.Memo, socket) || socket.up() && stepFor(host, socket) == nil
	}
	return turn, err
}

func definesSocket(thing step.Thing, socket string) bool {
	return socket != "" && thing.Type == step.PathThing && definesUnit(thing.Name, socket)
}

// staleSockets returns those of the plan's sockets that must be reopened.
func staleSockets(ctx context.Context, host *step.Host, turn step.Turn, todo plan) ([]*unit, error) {
	if len(todo.sockets) == 0 || mustDefer(host, todo) {
		return nil, nil
	}
	// A generator may make the socket's settings from the service's config, as Ubuntu's does for sshd.
	if err := rereadUnitFiles(ctx, host); err != nil {
		return nil, err
	}
	open, err := readOpenAddresses()
	if err != nil {
		return nil, err
	}
	var stale []*unit
	for _, before := range todo.sockets {
		socket, err := lookUp(ctx, host, before.name)
		if err != nil {
			return nil, err
		}
		edited := stepFor(host, socket) == nil && slices.ContainsFunc(turn.Causes, func(cause step.Thing) bool { return definesSocket(cause, socket.name) })
		if edited || !socket.up() || slices.ContainsFunc(socket.listens, open.lacks) {
			stale = append(stale, socket)
		}
	}
	return stale, nil
}

// refreshBehindSockets does the plan's job, and reopens the sockets that need it.
func refreshBehindSockets(ctx context.Context, host *step.Host, turn step.Turn, todo plan) error {
	stale, err := staleSockets(ctx, host, turn, todo)
	if err != nil {
		return err
	}
	if len(stale) == 0 {
		if todo.job == none {
			return nil
		}
		return runOrDefer(ctx, host, todo)
	}
	// If one does not open again, later runs must know that it was not stopped on purpose.
	for _, socket := range stale {
		if err := interrupted.set(turn.Memo, socket); err != nil {
			return err
		}
	}
	began := time.Now()
	if err := reopen(ctx, host, stale, todo.unit); err != nil {
		err = withJournal(ctx, host, stale[0].name, began, err)
		if todo.job != none {
			_ = runJob(ctx, host, start, todo.unit.name) // it may be able to serve without its socket
		}
		return err
	}
	for _, socket := range stale {
		if err := interrupted.clear(turn.Memo, socket); err != nil {
			return err
		}
	}
	if todo.job == none {
		return nil
	}
	return runAndVerify(ctx, host, start, todo.unit)
}

// reopen restarts sockets and leaves their service stopped, because systemd
// refuses to open a socket whose service is running.
func reopen(ctx context.Context, host *step.Host, sockets []*unit, service *unit) error {
	var err error
	do := func(j job, u *unit) {
		if failure := runJob(ctx, host, j, u.name); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot %s %s: %w", j, u.name, failure))
		}
	}
	// The sockets go first, or a client could start the service in between.
	for _, socket := range sockets {
		do(stop, socket)
	}
	if service.loadState == "loaded" {
		do(stop, service)
	}
	for _, socket := range sockets {
		do(start, socket)
	}
	return err
}

// restartSocket also restarts the socket's service, if that runs.
func restartSocket(ctx context.Context, host *step.Host, socket *unit) error {
	if socket.accepts || len(socket.triggers) != 1 {
		return runJob(ctx, host, restart, socket.name)
	}
	service, err := readUncached(ctx, host, socket.triggers[0])
	if err != nil {
		return err
	}
	if service.down() {
		return runJob(ctx, host, restart, socket.name)
	}
	return errors.Join(reopen(ctx, host, []*unit{socket}, service), runJob(ctx, host, start, service.name))
}
