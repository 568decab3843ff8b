// Package sshguest reaches the inside of a node over SSH, with its host key
// verified. The guest needs a POSIX shell and BusyBox's tools or better, and sudo
// if the login is not root's. It knows no substrate.
package sshguest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// tryTime bounds one try, so that a silent server is tried afresh.
const tryTime = time.Minute

// A Target is a guest to connect to.
type Target struct {
	Login driver.Login
	// Links are the node's. Without Login.Host, the first is dialled.
	Links []wire.Link
	// Env is the base environment of every command.
	Env map[string]string
	// Keys is nil for a guest that the agent gave none.
	Keys *Keys
}

// For returns the target of a spec. The agent does not manage an imported node's links, so it dials
// such a node like any other server.
func For(spec driver.Spec, keys *Keys) Target {
	target := Target{Login: spec.Login, Links: spec.Wiring.Links, Env: spec.Env, Keys: keys}
	if spec.Imported && len(target.Links) > 0 {
		target.Login.Host, target.Links = cmp.Or(target.Login.Host, target.Links[0].IP.Addr().String()), nil
	}
	return target
}

// User returns whom a login is for.
func User(login driver.Login) string { return cmp.Or(login.User, "root") }

// Connect tries once. An error that waiting may cure wraps driver.ErrNotReady;
// that includes a refused login, since a booting guest may not have its keys yet.
func Connect(ctx context.Context, host *step.Host, target Target) (driver.Guest, error) {
	name := target.Login.Host
	if name == "" {
		if len(target.Links) == 0 {
			return nil, errors.New("cannot connect over SSH: the node has no address; give it a link, or set host in its connection block")
		}
		name = target.Links[0].IP.Addr().String()
	}
	port := cmp.Or(target.Login.Port, 22)
	address := net.JoinHostPort(name, strconv.Itoa(port))
	client, err := target.open(ctx, host, name, port)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s@%s over SSH: %w", User(target.Login), address, err)
	}
	return &guest{client: client, login: target.Login, env: target.Env}, nil
}

func (t Target) open(ctx context.Context, host *step.Host, name string, port int) (*ssh.Client, error) {
	address := net.JoinHostPort(name, strconv.Itoa(port))
	config := &ssh.ClientConfig{User: User(t.Login)}
	if err := t.trust(config, address); err != nil {
		return nil, err
	}
	if err := t.credentials(config); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, tryTime)
	defer cancel()
	conn, err := t.dial(ctx, host, name, port)
	if dialling, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("%w (%w)", driver.ErrNotReady, dialling.Err)
	} else if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if !stop() {
		err = errors.New("it took the connection, but stayed silent")
	}
	if err == nil {
		return ssh.NewClient(secured, channels, requests), nil
	}
	_ = conn.Close()
	if wrong, ok := errors.AsType[hostKeyError](err); ok {
		return nil, wrong
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, mismatch
	}
	return nil, fmt.Errorf("%w (%w)", driver.ErrNotReady, err)
}

func (t Target) dial(ctx context.Context, host *step.Host, name string, port int) (net.Conn, error) {
	for _, link := range t.Links {
		if link.IP.Addr().String() == name {
			return wire.Dial(ctx, host, link, uint16(port))
		}
	}
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(name, strconv.Itoa(port)))
}

func (t Target) credentials(config *ssh.ClientConfig) error {
	var signers []ssh.Signer
	if t.Keys != nil {
		signers = append(signers, t.Keys.Agent.signer)
	}
	if t.Login.PrivateKey != nil {
		signer, err := declaredKey(t.Login.PrivateKey)
		if err != nil {
			return err
		}
		signers = append(signers, signer)
	}
	if len(signers) > 0 {
		config.Auth = append(config.Auth, ssh.PublicKeys(signers...))
	}
	if password := t.Login.Password; password != "" {
		config.Auth = append(config.Auth, ssh.Password(password), ssh.KeyboardInteractive(
			func(_, _ string, questions []string, _ []bool) ([]string, error) {
				answers := make([]string, len(questions))
				if len(answers) == 1 {
					answers[0] = password
				}
				return answers, nil
			}))
	}
	if len(config.Auth) == 0 {
		return errors.New("there is nothing to log in with; set private_key or password in the connection block")
	}
	return nil
}
