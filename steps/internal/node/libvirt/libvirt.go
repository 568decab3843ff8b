// Package libvirt runs nodes as QEMU domains of this host's libvirt daemon, over
// its RPC socket. It knows nothing of configs, and makes no network of libvirt's.
package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"syscall"
	"time"

	rpc "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	// callTimeout keeps a hung daemon from taking each step's whole timeout.
	callTimeout  = 2 * time.Minute
	closeTimeout = 2 * time.Second
)

// A Driver is one libvirt daemon.
type Driver struct {
	driver.Options
	sockets []string

	conn  net.Conn
	api   *rpc.Libvirt
	swept bool
}

// Open returns a driver that has not connected yet.
func Open(options driver.Options) (*Driver, error) {
	sockets, err := Sockets(options.Substrate.URI)
	if err != nil {
		return nil, fmt.Errorf("cannot use libvirt's uri: %w", err)
	}
	return &Driver{Options: options, sockets: sockets}, nil
}

// Sockets returns where the daemon at uri may listen.
func Sockets(uri string) ([]string, error) {
	parsed, err := url.Parse(cmp.Or(uri, string(rpc.QEMUSystem)))
	if err != nil || parsed.Scheme != "qemu" && parsed.Scheme != "qemu+unix" || parsed.Host != "" || parsed.Path != "/system" {
		return nil, errors.New("it must be qemu:///system, with ?socket=PATH if need be, because disks and taps are made on this host")
	}
	if socket := parsed.Query().Get("socket"); socket != "" {
		return []string{socket}, nil
	}
	return []string{"/run/libvirt/virtqemud-sock", "/run/libvirt/libvirt-sock"}, nil
}

// Close disconnects cleanly, or the daemon would log an error.
func (d *Driver) Close() error {
	if conn := d.conn; conn != nil {
		defer time.AfterFunc(closeTimeout, func() { _ = conn.Close() }).Stop()
		_ = d.api.Disconnect()
		d.drop()
	}
	return nil
}

func (d *Driver) drop() {
	_ = d.conn.Close()
	d.conn, d.api = nil, nil
}

// call runs requests, and wraps their error. The library takes no context, so cancelling closes the
// socket.
func (d *Driver) call(ctx context.Context, what string, requests func(*rpc.Libvirt) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errors.New("libvirt does not answer; look at the daemon's log"))
	defer cancel()
	fresh := d.conn == nil
	if fresh {
		if err := d.dial(ctx); err != nil {
			return err
		}
	}
	conn := d.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var err error
	if fresh {
		err = d.api.ConnectToURI(rpc.QEMUSystem)
	}
	opened := err == nil
	if opened {
		err = requests(d.api)
	}
	if cut := !stop(); cut || !opened || errors.Is(err, rpc.ErrInterrupted) || errors.Is(err, syscall.EINVAL) {
		d.drop()
		if cut && err != nil {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", what, err)
	}
	return nil
}

// dial reports a daemon that is not there as something an earlier step may install.
func (d *Driver) dial(ctx context.Context) (err error) {
	for _, socket := range d.sockets {
		var conn net.Conn
		if conn, err = new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			d.conn, d.api = conn, rpc.NewWithDialer(dialers.NewAlreadyConnected(conn))
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("cannot reach libvirt: %w", err)
		}
	}
	return driver.Unavailable(fmt.Errorf("cannot reach libvirt: %w; install and start libvirtd", err))
}
