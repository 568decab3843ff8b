//go:build !linux

package firecracker

import (
	"context"
	"errors"
	"net"
	"os"
)

func reflink(_, _ *os.File) error { return errors.ErrUnsupported }

func dialSocket(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }

func blockingMountOption(string) string { return "" }
