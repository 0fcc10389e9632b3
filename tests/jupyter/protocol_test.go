package jupyter

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"

	"github.com/sluice/sluice/tests/need"
)

func TestTransports(t *testing.T) {
	for _, transport := range []string{"tcp", "ipc"} {
		t.Run(transport, func(t *testing.T) {
			c := startKernel(t, transport)
			same(t, c.ask(c.shell, "kernel_info", object{})["language_info"].(object)["name"], `"go"`)
			same(t, c.run("6 * 7", "[execute_result]42")["execution_count"], "1")

			heart := c.open("hb", zmq4.Req)
			c.sendFrames(heart, nil, []byte("ping"))
			same(t, string(slices.Concat(c.receiveFrames(heart)...)), `"ping"`)
		})
	}
}

func TestOutputsKeepTheirOrder(t *testing.T) {
	c := startKernel(t, "tcp")
	c.run(`for i := range 50 { fmt.Print(i); display.Markdown("*") }`, func() (want string) {
		for i := range 50 {
			want += fmt.Sprintf("[stdout]%d[display_data]*", i)
		}
		return want
	}())
	c.run(`fmt.Fprint(os.Stderr, "careful"); 1`, "[stderr]careful[execute_result]1")
	c.run(`fmt.Print("old"); display.Clear(); fmt.Print("new")`, "[stdout]old[clear_output][stdout]new")
	c.run(`for _, b := range []byte("né𝄞") { os.Stdout.Write([]byte{b}); time.Sleep(30 * time.Millisecond) }`, "[stdout]né𝄞")
	if runtime.GOOS != "windows" {
		c.run("!echo child", "[stdout]child\n")
	}
}

func TestSilentCellsAndExpressions(t *testing.T) {
	c := startKernel(t, "tcp")
	same(t, c.execute(object{"code": `n := 5; fmt.Println("hush"); n`, "silent": true}, "")["execution_count"], "0")
	same(t, c.execute(object{"code": "n", "store_history": false}, "[execute_result]5")["execution_count"], "0")

	values := c.execute(object{"code": "n++", "user_expressions": object{"twice": "2 * n", "bad": "nowhere"}}, "")["user_expressions"].(object)
	same(t, values["twice"], `{"data":{"text/plain":"12"},"metadata":{},"status":"ok"}`)
	same(t, values["bad"].(object)["status"], `"error"`)

	c.run("n + 1", "[execute_result]7")
	same(t, c.ask(c.shell, "history", object{"hist_access_type": "tail", "n": 9, "output": true})["history"], `[[1,1,["n++",null]],[1,2,["n + 1","7"]]]`)
}

func TestFailureAbortsTheQueue(t *testing.T) {
	c := startKernel(t, "tcp")
	for stop, want := range map[bool]string{true: `"aborted"`, false: `"ok"`} {
		c.send(c.shell, "execute_request", object{"code": `time.Sleep(200 * time.Millisecond); panic("no")`, "stop_on_error": stop})
		c.send(c.shell, "comm_info_request", object{})
		c.send(c.shell, "execute_request", object{"code": "1"})
		same(t, c.expect(c.shell, "execute_reply")["status"], `"error"`)
		same(t, c.expect(c.shell, "comm_info_reply"), `{"comms":{},"status":"ok"}`)
		same(t, c.expect(c.shell, "execute_reply")["status"], want)
		c.run("2", "[execute_result]2")
	}
}

func TestControlAnswersWhileACellRuns(t *testing.T) {
	c := startKernel(t, "tcp")
	spin := object{"code": `fmt.Print("spinning"); for {}`}
	c.await(c.send(c.shell, "execute_request", spin), "stream")
	same(t, c.ask(c.control, "kernel_info", object{})["status"], `"ok"`)
	same(t, c.ask(c.control, "interrupt", object{}), `{"status":"ok"}`)
	same(t, c.expect(c.shell, "execute_reply")["status"], `"error"`)

	c.await(c.send(c.shell, "execute_request", spin), "stream")
	same(t, c.ask(c.control, "shutdown", object{"restart": true}), `{"restart":true,"status":"ok"}`)
	select {
	case err := <-c.exited:
		must(t, err)
	case <-time.After(patience):
		t.Fatal("the kernel runs on after a shutdown")
	}
}

func TestStandardInput(t *testing.T) {
	c := startKernel(t, "tcp")
	id := c.send(c.shell, "execute_request", object{"code": `var a, b int; fmt.Print("two numbers?"); fmt.Scan(&a, &b); a * b`, "allow_stdin": true})
	for _, line := range []string{"6", "7"} {
		c.expect(c.stdin, "input_request")
		c.send(c.stdin, "input_reply", object{"value": line})
	}
	same(t, transcript(c.outputs(id)), `"[stdout]two numbers?[execute_result]42"`)
	c.expect(c.shell, "execute_reply")

	c.send(c.shell, "execute_request", object{"code": "fmt.Scan(&a)", "allow_stdin": true})
	c.expect(c.stdin, "input_request")
	c.ask(c.control, "interrupt", object{})
	same(t, c.expect(c.shell, "execute_reply")["status"], `"error"`)

	c.execute(object{"code": "_, err := fmt.Scan(&a); err != nil", "allow_stdin": false}, "[execute_result]true")

	id = c.send(c.shell, "execute_request", object{"code": `s := bufio.NewScanner(os.Stdin); for s.Scan() { fmt.Print(s.Text(), "!") }`, "allow_stdin": true})
	for _, line := range []string{"a b", "", "\x04"} {
		c.expect(c.stdin, "input_request")
		c.send(c.stdin, "input_reply", object{"value": line})
	}
	same(t, transcript(c.outputs(id)), `"[stdout]a b!!"`)
	c.expect(c.shell, "execute_reply")

	c.execute(object{"code": "a", "allow_stdin": true}, "[execute_result]6")
	if len(c.stdin.incoming) > 0 {
		t.Error("the kernel asked for input that no cell reads")
	}
}

func TestOnlyGenuineMessagesRun(t *testing.T) {
	c := startKernel(t, "tcp")
	c.run("runs := 0", "")
	count := object{"code": "runs++"}
	_, genuine := c.frames("execute_request", count)
	c.sendFrames(c.shell, genuine...)
	c.expect(c.shell, "execute_reply")

	changed := func(i int, frame []byte) [][]byte {
		_, frames := c.frames("execute_request", count)
		frames[i] = frame
		return frames
	}
	garbage := [][]byte{[]byte("{"), []byte("["), nil, nil}
	for _, frames := range [][][]byte{
		genuine, // a replay
		changed(1, nil),
		changed(1, genuine[1]),
		changed(5, marshal(object{"code": "runs += 10"})),
		genuine[:4],
		{[]byte("no delimiter")},
		{nil},
		append([][]byte{genuine[0], c.sign(garbage)}, garbage...),
	} {
		c.sendFrames(c.shell, frames...)
		c.sendFrames(c.control, frames...)
	}
	c.run("runs", "[execute_result]1")

	same(t, c.ask(c.shell, "execute", object{"code": 7})["status"], `"error"`)
	same(t, c.ask(c.shell, "unheard_of", object{})["status"], `"error"`)
	same(t, c.await(c.send(c.shell, "comm_open", object{"comm_id": "w1", "target_name": "widgets"}), "comm_close")["comm_id"], `"w1"`)
	for _, cursor := range []int{-3, 99} {
		same(t, c.ask(c.shell, "complete", object{"code": "run", "cursor_pos": cursor})["status"], `"ok"`)
	}
}

func TestFloodOfDisplaysIsCapped(t *testing.T) {
	c := startKernel(t, "tcp")
	got := transcript(c.outputs(c.send(c.shell, "execute_request", object{"code": `for range 600 { display.Markdown("x") }; 1`})))
	if strings.Count(got, "[display_data]") != 500 || !strings.Contains(got, "left out: 100") || !strings.Contains(got, "[execute_result]1") {
		t.Errorf("want 500 displays, the result and the count of the rest; the cell ended with %q", got[max(0, len(got)-300):])
	}
}

func TestProgressIsOneLineThatClears(t *testing.T) {
	c := startKernel(t, "tcp")
	shown := c.outputs(c.send(c.shell, "execute_request", object{
		"code": "env.GenerateSequence(1, 12).Map(func(n int64) int64 { time.Sleep(100 * time.Millisecond); return n }).SetParallelism(1).Collect(); 1",
	}))
	shown = slices.DeleteFunc(shown, func(m message) bool { return m.Content["transient"] == nil })
	if len(shown) < 2 || shown[0].Type != "display_data" {
		t.Fatalf("got %v, want a display and its updates", shown)
	}
	for _, m := range shown[1:] {
		same(t, []any{m.Type, m.Content["transient"]}, string(marshal([]any{"update_display_data", shown[0].Content["transient"]})))
	}
	same(t, shown[len(shown)-1].Content["data"], "{}")
}

func TestInstallForTheUser(t *testing.T) {
	data := t.TempDir()
	for range 2 { // the second replaces the first
		cmd := exec.Command(need.Sluice(t), "kernel", "install")
		cmd.Env = append(os.Environ(), "JUPYTER_DATA_DIR="+data)
		must(t, cmd.Run())
	}
	file, err := os.ReadFile(filepath.Join(data, "kernels", "sluice", "kernel.json"))
	must(t, err)
	var spec struct{ Argv []string }
	must(t, json.Unmarshal(file, &spec))
	same(t, spec.Argv[1:], `["kernel","-f","{connection_file}"]`)
	must(t, exec.Command(spec.Argv[0], "--version").Run())
}

func TestBadConnectionFileIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		`{`:                    "unexpected end of JSON",
		`{"transport": "udp"}`: "want tcp or ipc",
		`{"key": "k", "signature_scheme": "hmac-md5"}`: "want hmac-sha256",
		`{"key": "k", "shell_port": 1}`:                "it must give",
	} {
		file := filepath.Join(t.TempDir(), "connection.json")
		must(t, os.WriteFile(file, []byte(content), 0o600))
		out, err := exec.Command(need.Sluice(t), "kernel", "-f", file).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) || !strings.Contains(string(out), file) {
			t.Errorf("%s: got %q (%v), want a failure that names the file and says %q", content, out, err, want)
		}
	}
}
