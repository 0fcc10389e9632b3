package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/sluice/sluice/kernel/internal/socket"
)

// A Connection is the content of the file in which Jupyter tells a kernel where to listen.
type Connection struct {
	Transport string `json:"transport"`
	IP        string `json:"ip"` // for ipc, the start of the sockets' paths
	Key       string `json:"key"`
	Scheme    string `json:"signature_scheme"`
	CurveKey  string `json:"curve_secretkey,omitempty"`

	Shell     int `json:"shell_port"`
	Control   int `json:"control_port"`
	Stdin     int `json:"stdin_port"`
	IOPub     int `json:"iopub_port"`
	Heartbeat int `json:"hb_port"`
}

// ReadConnection reads and checks a connection file.
func ReadConnection(path string) (Connection, error) {
	c := Connection{Transport: "tcp", Scheme: "hmac-sha256"}
	data, err := os.ReadFile(path)
	if err != nil {
		return c, fmt.Errorf("connection file: %w", err)
	}
	if err = json.Unmarshal(data, &c); err == nil {
		err = c.check()
	}
	if err != nil {
		return c, fmt.Errorf("connection file %s: %w", path, err)
	}
	if c.IP == "" {
		c.IP = "127.0.0.1" // to net.Listen, no host means every interface
	}
	return c, nil
}

func (c Connection) check() error {
	switch {
	case c.Transport != "tcp" && c.Transport != "ipc":
		return fmt.Errorf("transport is %q, want tcp or ipc", c.Transport)
	case c.Key != "" && c.Scheme != "hmac-sha256":
		return fmt.Errorf("signature_scheme is %q, want hmac-sha256", c.Scheme)
	case c.CurveKey != "":
		return errors.New("it asks for CurveZMQ encryption, which this kernel lacks; use the ipc transport instead")
	case min(c.Shell, c.Control, c.Stdin, c.IOPub, c.Heartbeat) <= 0:
		return errors.New("it must give shell_port, control_port, stdin_port, iopub_port and hb_port")
	}
	return nil
}

// Address returns the address of one of the connection's ports.
func (c Connection) Address(port int) socket.Address {
	if c.Transport == "ipc" {
		return socket.Address{Network: "unix", Name: c.IP + "-" + strconv.Itoa(port)}
	}
	host := c.IP
	if host == "*" { // ZeroMQ's name for every interface
		host = ""
	}
	return socket.Address{Network: "tcp", Name: net.JoinHostPort(host, strconv.Itoa(port))}
}
