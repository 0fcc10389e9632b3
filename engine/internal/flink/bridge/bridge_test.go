package bridge

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/tests/need"
)

// contents returns the files of the folder sluice that match a pattern.
func contents(t *testing.T, folder fs.FS, pattern string) map[string]string {
	names, err := fs.Glob(folder, "sluice/"+pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("no files match %s: %v", pattern, err)
	}
	files := map[string]string{}
	for _, name := range names {
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return files
}

func opened(t *testing.T, jar []byte) fs.FS {
	reader, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestJarIsOfTheseSources(t *testing.T) {
	if diff := cmp.Diff(contents(t, opened(t, classes), "*.java"), contents(t, os.DirFS("java"), "*.java")); diff != "" {
		t.Errorf("run build.sh; the sources have changed (-jar +now):\n%s", diff)
	}
}

func TestJarCanBeBuiltAgain(t *testing.T) {
	need.Env(t, "SLUICE_TEST_FLINK")
	if version, _ := exec.Command(need.Program(t, "javac"), "-version").CombinedOutput(); !bytes.Contains(version, []byte("javac 17")) {
		need.Absent(t, "needs javac 17, which built the jar, not %s", version)
	}
	path := filepath.Join(t.TempDir(), "bridge.jar")
	if out, err := exec.Command("./build.sh", path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	built, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !cmp.Equal(contents(t, opened(t, classes), "*"), contents(t, opened(t, built), "*")) {
		t.Error("the embedded jar is not what build.sh builds")
	}
}

func TestEverySubtaskMustReport(t *testing.T) {
	graph := &Graph{Stages: []Stage{{Name: "Map", Parallelism: 2}}}
	const head = "Ljava/lang/Throwable;xpp"
	accumulators := map[string][]byte{"0/0": []byte(head + "\x74\x00\x04b25lx")}
	for _, second := range []string{"", head + "\x74\x00\x08dHdv"} {
		accumulators["0/1"] = []byte(second)
		if _, err := graph.Reports(accumulators); err == nil {
			t.Errorf("%q was taken for a report", second)
		}
	}
	accumulators["0/1"] = []byte(head + "\x7c\x00\x00\x00\x00\x00\x00\x00\x04dHdvx")
	reports, err := graph.Reports(accumulators)
	if want := (map[Subtask][]byte{{0, 0}: []byte("one"), {0, 1}: []byte("two")}); err != nil || !cmp.Equal(reports, want) {
		t.Errorf("got %q, %v", reports, err)
	}
}

func TestExplain(t *testing.T) {
	const outer = "org.apache.flink.runtime.JobException: Recovery is suppressed by NoRestartBackoffTimeStrategy\n\tat x\nCaused by: "
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for cause, want := range map[string]string{
		"java.io.IOException: sluice-crash:2:" + encode("fatal error: out of memory\nmore") + ":": "status 2\n  fatal error: out of memory\n  more",
		"java.io.IOException: sluice-crash:1:" + encode("version `GLIBC_2.34' not found") + ":":   "sluice.flink.worker",
		"java.io.IOException: sluice-cannot-start:error=13, Permission denied":                    "cannot start the worker: error=13",
		"a.Outer: x\nCaused by: a.Inner: TaskManager is gone\n\tat y":                             "a.Inner: TaskManager is gone\n  to go on",
	} {
		if got := Explain(outer + cause).Message; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
