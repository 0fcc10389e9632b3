package filetest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// The test binary runs itself as the writer that is killed, or that runs out of room.
func TestCrashLeavesTheOldFile(t *testing.T) {
	rows := newEnv().GenerateSequence(1, 2_000_000)
	switch os.Getenv("SLUICE_TEST_CRASH") {
	case "kill":
		must(t, rows.Filter(func(i int64) bool { return i < 1_000_000 || syscall.Kill(os.Getpid(), syscall.SIGKILL) != nil }).WriteCSV("t.csv", overwrite))
		return
	case "full":
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		must(t, rows.WriteCSV("t.csv", overwrite))
		return
	}
	self, err := os.Executable()
	must(t, err)
	inNewFolder(t, "t.csv", "old")
	for how, want := range map[string]string{"kill": "signal: killed", "full": "t.csv: file too large"} {
		child := exec.Command(self, "-test.run", "^TestCrashLeavesTheOldFile$")
		child.Env = append(os.Environ(), "SLUICE_TEST_CRASH="+how)
		out, err := child.CombinedOutput()
		if err == nil {
			t.Fatalf("%s: the write succeeded", how)
		}
		expectText(t, err.Error()+string(out), want)
		if expectFiles(t, "t.csv"); content(t, "t.csv") != "old" {
			t.Errorf("%s: the old file changed", how)
		}
	}
}
