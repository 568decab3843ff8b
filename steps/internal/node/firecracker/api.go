package firecracker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	callTime  = 30 * time.Second
	maxAnswer = 64 << 10
)

// An api is the socket of one Firecracker process.
type api struct{ socket string }

// errNotListening means that no process has the socket.
var errNotListening = errors.New("nothing listens on Firecracker's socket")

type (
	machineConfig struct {
		VCPUs     int   `json:"vcpu_count"`
		MemoryMiB int64 `json:"mem_size_mib"`
	}
	bootSource struct {
		Kernel  string `json:"kernel_image_path"`
		Cmdline string `json:"boot_args"`
	}
	drive struct {
		ID       string `json:"drive_id"`
		Path     string `json:"path_on_host"`
		Root     bool   `json:"is_root_device"`
		ReadOnly bool   `json:"is_read_only"`
		Cache    string `json:"cache_type"`
	}
	networkInterface struct {
		ID  string `json:"iface_id"`
		Tap string `json:"host_dev_name"`
		MAC string `json:"guest_mac"`
	}
	action struct {
		Type string `json:"action_type"`
	}
	// An answer has the fields that are read of any reply.
	answer struct {
		State string `json:"state"`
		Fault string `json:"fault_message,omitempty"`
	}
)

// boot describes the machine and powers it on. The guest numbers its network
// devices in the order in which they are added.
func (a api) boot(ctx context.Context, b boot, cmdline string) (err error) {
	put := func(path string, body any) {
		if err == nil {
			_, err = a.call(ctx, http.MethodPut, path, body)
		}
	}
	put("/machine-config", machineConfig{b.VCPUs, b.MemoryMiB})
	put("/boot-source", bootSource{kernelFile, cmdline})
	// By default Firecracker would ignore the guest's flushes.
	put("/drives/rootfs", drive{ID: "rootfs", Path: diskFile, Root: true, Cache: "Writeback"})
	for i, c := range b.NICs {
		put("/network-interfaces/"+nicName(i), networkInterface{nicName(i), c.Tap, c.MAC})
	}
	put("/actions", action{"InstanceStart"})
	return err
}

func (a api) state(ctx context.Context) (string, error) {
	said, err := a.call(ctx, http.MethodGet, "/", nil)
	switch {
	case err != nil:
		return "", err
	case said.State == "Running":
		return stateRunning, nil
	case said.State == "Paused":
		return statePaused, nil
	case said.State == "Not started":
		return stateStopped, nil
	}
	return "", errors.New("the state that Firecracker reports is unknown" + quoted(said.State))
}

func (a api) resume(ctx context.Context) error {
	_, err := a.call(ctx, http.MethodPatch, "/vm", answer{State: "Resumed"})
	return err
}

func (a api) pressCtrlAltDel(ctx context.Context) error {
	_, err := a.call(ctx, http.MethodPut, "/actions", action{"SendCtrlAltDel"})
	return err
}

func (a api) call(ctx context.Context, method, path string, body any) (said answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return said, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(text))
	if err != nil {
		return said, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	conn, err := dialSocket(ctx, a.socket)
	if err != nil {
		return said, fmt.Errorf("%w: %w", errNotListening, err)
	}
	defer conn.Close()
	transport := &http.Transport{DisableCompression: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return said, fmt.Errorf("no answer came from Firecracker to %s %s: %w", method, path, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return said, nil
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&said)
	if response.StatusCode != http.StatusOK {
		return said, fmt.Errorf("%s %s was refused by Firecracker with status %d%s", method, path, response.StatusCode, quoted(said.Fault))
	}
	if err != nil {
		return said, fmt.Errorf("the answer of Firecracker to %s %s is unreadable: %w", method, path, err)
	}
	return said, nil
}
