package jupyter

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"

	"github.com/sluice/sluice/tests/need"
)

// patience bounds every wait. It is long because it only matters when a test fails.
const patience = 60 * time.Second

type object = map[string]any

type message struct {
	Type, Parent string
	Content      object
}

// A client is a Jupyter client that shares no code with the kernel.
type client struct {
	t      *testing.T
	key    string
	dial   func(channel string) (net.Conn, error)
	exited chan error

	shell, control, stdin, iopub *channel
}

type channel struct {
	conn     *zmq4.Conn
	incoming chan [][]byte
}

// startKernel runs the command as a kernel on the tcp or ipc transport, and connects to it.
func startKernel(t *testing.T, transport string) *client {
	t.Helper()
	program := need.Sluice(t)
	dir, err := os.MkdirTemp("", "kernel") // t.TempDir is too long for a socket's path
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })

	c := &client{t: t, key: rand.Text(), exited: make(chan error, 1)}
	info := object{"transport": transport, "ip": "127.0.0.1", "key": c.key, "signature_scheme": "hmac-sha256"}
	var reserved []net.Listener
	for _, name := range []string{"shell", "control", "stdin", "iopub", "hb"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		reserved = append(reserved, listener)
		info[name+"_port"] = listener.Addr().(*net.TCPAddr).Port
	}
	for _, listener := range reserved {
		listener.Close()
	}
	network, prefix := "tcp", "127.0.0.1:"
	if transport == "ipc" {
		info["ip"] = filepath.Join(dir, "k")
		network, prefix = "unix", filepath.Join(dir, "k-")
	}
	c.dial = func(name string) (net.Conn, error) { return net.Dial(network, fmt.Sprint(prefix, info[name+"_port"])) }
	file := filepath.Join(dir, "connection.json")
	must(t, os.WriteFile(file, marshal(info), 0o600))

	var log strings.Builder
	cmd := exec.Command(program, "kernel", "-f", file)
	cmd.Dir, cmd.Stderr = dir, &log
	must(t, cmd.Start())
	go func() {
		c.exited <- cmd.Wait()
		close(c.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		for range c.exited {
		}
		if t.Failed() {
			t.Logf("the kernel's log:\n%s", log.String())
		}
	})

	c.shell, c.control, c.stdin = c.open("shell", zmq4.Dealer), c.open("control", zmq4.Dealer), c.open("stdin", zmq4.Dealer)
	c.iopub = c.open("iopub", zmq4.Sub)
	c.sendFrames(c.iopub, []byte{1}) // subscribe to everything
	c.expect(c.iopub, "iopub_welcome")
	return c
}

func (c *client) connect(name string) net.Conn {
	c.t.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		conn, err := c.dial(name)
		if err == nil {
			c.t.Cleanup(func() { conn.Close() })
			return conn
		}
		if time.Since(start) > patience {
			c.t.Fatal(err)
		}
	}
}

func (c *client) open(name string, kind zmq4.SocketType) *channel {
	c.t.Helper()
	conn, err := zmq4.Open(c.connect(name), null.Security(), kind, zmq4.SocketIdentity("tester"), false, nil)
	must(c.t, err)
	ch := &channel{conn, make(chan [][]byte, 1<<14)}
	go func() {
		defer close(ch.incoming)
		for m, err := conn.RecvMsg(); err == nil; m, err = conn.RecvMsg() {
			ch.incoming <- m.Frames
		}
	}()
	return ch
}

func (c *client) sign(parts [][]byte) []byte {
	mac := hmac.New(sha256.New, []byte(c.key))
	mac.Write(slices.Concat(parts...))
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// frames returns the delimiter, the signature and the four parts of a new message.
func (c *client) frames(kind string, content any) (id string, frames [][]byte) {
	id = rand.Text()
	header := object{"msg_id": id, "msg_type": kind, "session": "test", "username": "test", "version": "5.3"}
	parts := [][]byte{marshal(header), []byte("{}"), []byte("{}"), marshal(content)}
	return id, append([][]byte{[]byte("<IDS|MSG>"), c.sign(parts)}, parts...)
}

func (c *client) sendFrames(ch *channel, frames ...[]byte) {
	c.t.Helper()
	must(c.t, ch.conn.SendMsg(zmq4.NewMsgFrom(frames...)))
}

func (c *client) send(ch *channel, kind string, content any) (id string) {
	c.t.Helper()
	id, frames := c.frames(kind, content)
	c.sendFrames(ch, frames...)
	return id
}

func (c *client) receiveFrames(ch *channel) [][]byte {
	c.t.Helper()
	select {
	case frames, open := <-ch.incoming:
		if !open {
			c.t.Fatal("the kernel hung up")
		}
		return frames
	case <-time.After(patience):
		c.t.Fatal("the kernel does not answer")
		return nil
	}
}

func (c *client) receive(ch *channel) message {
	c.t.Helper()
	frames := c.receiveFrames(ch)
	signature, parts := frames[len(frames)-5], frames[len(frames)-4:]
	if !hmac.Equal(signature, c.sign(parts)) {
		c.t.Fatalf("wrong signature on %s", parts[0])
	}
	var header, parent struct {
		ID   string `json:"msg_id"`
		Type string `json:"msg_type"`
	}
	var content object
	must(c.t, json.Unmarshal(parts[0], &header))
	must(c.t, json.Unmarshal(parts[1], &parent))
	must(c.t, json.Unmarshal(parts[3], &content))
	return message{header.Type, parent.ID, content}
}

// expect returns the content of the next message, which must be of the given kind.
func (c *client) expect(ch *channel, kind string) object {
	c.t.Helper()
	m := c.receive(ch)
	if m.Type != kind {
		c.t.Fatalf("got %s %v, want %s", m.Type, m.Content, kind)
	}
	return m.Content
}

func (c *client) ask(ch *channel, name string, content object) object {
	c.t.Helper()
	c.send(ch, name+"_request", content)
	return c.expect(ch, name+"_reply")
}

// await skips broadcasts up to the first of a kind that the request caused.
func (c *client) await(id, kind string) object {
	c.t.Helper()
	for {
		if m := c.receive(c.iopub); m.Parent == id && m.Type == kind {
			return m.Content
		}
	}
}

// outputs returns what a request showed before it went idle.
func (c *client) outputs(id string) (shown []message) {
	c.t.Helper()
	for {
		switch m := c.receive(c.iopub); {
		case m.Parent != id || m.Type == "execute_input":
		case m.Type != "status":
			shown = append(shown, m)
		case m.Content["execution_state"] == "idle":
			return shown
		}
	}
}

// transcript writes outputs as text, with a label wherever their kind changes.
func transcript(shown []message) string {
	var b strings.Builder
	last := ""
	for _, m := range shown {
		label, text := m.Type, m.Content["evalue"]
		if m.Type == "stream" {
			label, text = m.Content["name"].(string), m.Content["text"]
		} else if data, ok := m.Content["data"].(object); ok {
			text = data["text/plain"]
		}
		if m.Type != "stream" || label != last {
			b.WriteString("[" + label + "]")
		}
		if last = label; text != nil {
			b.WriteString(text.(string))
		}
	}
	return b.String()
}

// execute runs a cell and checks its transcript. It returns the reply.
func (c *client) execute(request object, want string) object {
	c.t.Helper()
	id := c.send(c.shell, "execute_request", request)
	if got := transcript(c.outputs(id)); got != want {
		c.t.Errorf("%s\nshowed %q\n  want %q", request["code"], got, want)
	}
	return c.expect(c.shell, "execute_reply")
}

func (c *client) run(code, want string) object {
	c.t.Helper()
	return c.execute(object{"code": code}, want)
}

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// same compares a value with the JSON that it should have.
func same(t *testing.T, got any, want string) {
	t.Helper()
	if text := string(marshal(got)); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}
