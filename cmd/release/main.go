// Command release builds the archives of a release, and their checksums.
//
//	go run ./cmd/release [-version v1.2.3] [-out dist] [OS/ARCH...]
//
// Run it at the top of a checkout. The archive for the machine's own platform is
// built with cgo, so it can compile row functions; the others interpret them.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const ownPlatform = runtime.GOOS + "/" + runtime.GOARCH

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

// shipped are the files and folders that go into an archive beside the command.
var shipped = []string{"README.md", "LICENSE", "docs", "notebooks/*.ipynb", "notebooks/data/*.csv", "notebooks/data/*.log"}

func main() {
	log.SetFlags(0)
	log.SetPrefix("release: ")
	version := flag.String("version", "", "the release's name (default: git describe)")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if flag.NArg() > 0 {
		platforms = flag.Args()
	}
	if err := release(*version, *out); err != nil {
		log.Fatal(err)
	}
}

func release(version, out string) error {
	if version == "" {
		described, err := output(exec.Command("git", "describe", "--tags", "--always", "--dirty"))
		if err != nil {
			return fmt.Errorf("%w; name the release with -version", err)
		}
		version = strings.TrimSpace(string(described))
	}
	work, err := os.MkdirTemp("", "sluice-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	common, err := commonFiles(work, version)
	if err != nil {
		return err
	}

	var sums strings.Builder
	for _, platform := range platforms {
		program, err := build(work, version, platform)
		if err != nil {
			return err
		}
		name, pack := "sluice_"+version+"_"+strings.ReplaceAll(platform, "/", "_"), packTar
		archive := name + ".tar.gz"
		if strings.HasPrefix(platform, "windows/") {
			archive, pack = name+".zip", packZip
		}
		data, err := pack(name, append([]file{program}, common...))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, archive), data, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), archive)
		fmt.Println(filepath.Join(out, archive))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

func programPath(work, platform string) string {
	if strings.HasPrefix(platform, "windows/") {
		return filepath.Join(work, platform, "sluice.exe")
	}
	return filepath.Join(work, platform, "sluice")
}

// build compiles the command. The go command does nothing if it is there already.
func build(work, version, platform string) (file, error) {
	goos, goarch, ok := strings.Cut(platform, "/")
	if !ok {
		return file{}, fmt.Errorf("%q is not a platform; want OS/ARCH, such as linux/arm64", platform)
	}
	cgo := "0"
	if platform == ownPlatform && goos != "windows" {
		cgo = "1"
	}
	path := programPath(work, platform)
	cmd := exec.Command("go", "build", "-buildvcs=true", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", path, "./cmd/repl")
	cmd.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED="+cgo)
	if _, err := output(cmd); err != nil {
		return file{}, fmt.Errorf("%s: %w", platform, err)
	}
	data, err := os.ReadFile(path)
	return file{filepath.Base(path), 0o755, data}, err
}

// commonFiles gathers what every archive holds: the shipped files and the shell completions.
func commonFiles(work, version string) ([]file, error) {
	if _, err := build(work, version, ownPlatform); err != nil {
		return nil, err
	}
	var files []file
	for _, c := range [][2]string{{"bash", "sluice.bash"}, {"zsh", "_sluice"}, {"fish", "sluice.fish"}, {"powershell", "sluice.ps1"}} {
		script, err := output(exec.Command(programPath(work, ownPlatform), "completion", c[0]))
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + c[1], 0o644, script})
	}
	// Asking git leaves out whatever else lies in the checkout.
	names, err := output(exec.Command("git", append([]string{"ls-files", "-z", "--"}, shipped...)...))
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", filepath.Base(cmd.Args[0]), cmd.Args[1], err)
	}
	return out, nil
}
