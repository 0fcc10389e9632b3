package filetest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/internal/vfs"
	"github.com/sluice/sluice/tests/need"
)

// start runs a server until the test ends, and shows the end of its log if the test fails.
func start(t *testing.T, server *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	server.Stderr = log
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		log.Close()
		if text := content(t, log.Name()); t.Failed() {
			t.Log(text[max(0, len(text)-2000):])
		}
	})
}

func freePorts(t *testing.T, n int) (ports []int) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

const dummyKey, dummySecret = "test-key", "test-secret"

func TestS3(t *testing.T) {
	skipIfShort(t)
	weed, dir, ports := need.Env(t, "SLUICE_TEST_WEED"), t.TempDir(), freePorts(t, 8)
	write(t, dir+"/s3.json", fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`, dummyKey, dummySecret))
	server := exec.Command(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=128", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock")
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		server.Args = append(server.Args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	server.Dir, server.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "AWS_EC2_METADATA_DISABLED=true"}
	start(t, server)

	address := fmt.Sprint("127.0.0.1:", ports[0])
	for name, value := range map[string]string{
		"ENDPOINT_URL": "http://" + address, "ENDPOINT_URL_S3": "", "ACCESS_KEY_ID": dummyKey, "SECRET_ACCESS_KEY": dummySecret,
		"SESSION_TOKEN": "", "REGION": "us-east-1", "EC2_METADATA_DISABLED": "true", "SHARED_CREDENTIALS_FILE": os.DevNull, "CONFIG_FILE": os.DevNull,
	} {
		t.Setenv("AWS_"+name, value)
	}
	client := s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(dummyKey, dummySecret, ""),
	})
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	for {
		if _, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("data")}); err == nil {
			break
		}
		must(t, ctx.Err())
		time.Sleep(100 * time.Millisecond)
	}

	checkStore(t, "s3://data")
	unfinished, err := client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: new("data")})
	must(t, err)
	for _, upload := range unfinished.Uploads {
		t.Errorf("an upload was left behind: %s", *upload.Key)
	}
	expect(t, newEnv().ReadCSV("s3://nowhere/t.csv"), `error: s3://nowhere/t.csv: …not exist`)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
	shown := show(newEnv().ReadCSV("s3://data/big.csv")) + show(newEnv().ReadCSV("s3://key:secret@data/big.csv"))
	if expectText(t, shown, "s3://data/big.csv: access denied"); strings.Contains(shown, "secret") || strings.Contains(shown, dummyKey) {
		t.Errorf("credentials are shown: %s", shown)
	}
}

func TestHDFS(t *testing.T) {
	skipIfShort(t)
	jars := need.Env(t, "SLUICE_TEST_HADOOP_JARS")
	source := filepath.Join(need.Root(t), "engine", "internal", "filetest", "testdata", "hdfs", "MiniCluster.java")
	server := exec.Command(need.Program(t, "java"), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true",
		"-cp", filepath.Join(jars, "*"), source, "data")
	server.Dir = t.TempDir()
	_, err := server.StdinPipe() // the server stops when this closes, so it cannot outlive the test
	must(t, err)
	stdout, err := server.StdoutPipe()
	must(t, err)
	start(t, server)
	port := ""
	for lines := bufio.NewScanner(stdout); port == "" && lines.Scan(); {
		if rest, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			port = rest
		}
	}
	if port == "" {
		t.Fatal("the server did not start")
	}
	conf := t.TempDir()
	write(t, conf+"/core-site.xml", "<configuration><property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:"+port+"</value></property></configuration>")
	t.Setenv("HADOOP_CONF_DIR", conf)
	t.Setenv("HADOOP_USER_NAME", "")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")

	checkStore(t, "hdfs://127.0.0.1:"+port)
	expectCount(t, newEnv().ReadCSV("hdfs:///d/a.csv"), 2)
	// The last block of each is so short that the one before it may not have been reported yet.
	for i := range 10 {
		name := fmt.Sprint("hdfs:///blocks/", i)
		must(t, newEnv().FromElements(strings.Repeat("x", 1<<20+5)).WriteText(name))
		expect(t, newEnv().ReadText(name).Select("length(Value) as n"), `n int64 | 1048581`)
	}
	expect(t, newEnv().ReadText("hdfs:///.*"), `error: no file matches`)
}

// checkStore does on a remote store what users do with local files.
func checkStore(t *testing.T, root string) {
	env := newEnv()
	for _, f := range formats {
		roundTrip(t, f, root+"/with space/"+f.name, records())
	}
	for i, name := range []string{"d/a.csv", "d/b.csv.gz", "d/_hidden.csv", "d/sub/c.csv"} {
		must(t, env.FromElements(i, i).WriteCSV(root+"/"+name))
	}
	expect(t, env.ReadCSV(root+"/d"), `Value int64 | 0 | 0 | 1 | 1`)
	expect(t, env.ReadCSV(root+"/d/**/*.csv"), `Value int64 | 0 | 0 | 3 | 3`)
	expectCount(t, env.ReadCSV(root+"/d/", engine.CSVOptions{Recursive: true}), 6)
	expect(t, env.ReadCSV(root+"/absent.csv"), `error: /absent.csv: …not exist`)
	expectError(t, env.FromElements(1).WriteCSV(root+"/d/a.csv"), "exists…Overwrite")
	expectError(t, env.FromElements(1).WriteCSV(root+"/d", overwrite), "is a folder")

	// A cluster's folder of parts, in place of a file.
	parts, err := vfs.Parse(root + "/d/sub/c.csv")
	must(t, err)
	for _, job := range []string{"failed", "done"} {
		for part := range 2 {
			target, err := parts.CreatePart(t.Context(), job, part, ".csv", vfs.Replacing{Overwrite: true})
			must(t, err)
			_, err = fmt.Fprintf(target, "job,part\n%s,%d\n", job, part)
			must(t, errors.Join(err, target.Finish(), target.Commit()))
		}
	}
	expect(t, env.ReadCSV(root+"/d/sub/c.csv"), `Value int64 | 3 | 3`)
	must(t, errors.Join(parts.AbortParts(t.Context(), "failed"), parts.CommitParts(t.Context(), "done", vfs.Replacing{Overwrite: true})))
	expect(t, env.ReadCSV(root+"/d/sub/c.csv"), `job string, part int64 | "done" 0 | "done" 1`)
	expect(t, env.ReadCSV(root+"/d/sub/.*"), `error: /d/sub/.*: `)

	// Partitions, in place of others.
	for _, last := range []string{"old", "a/b c+d"} {
		sales := env.FromElements(sale{2023, new("x"), 1}, sale{2024, &last, 2})
		must(t, sales.WriteParquet(root+"/lake", engine.WriteOptions{Overwrite: true, PartitionBy: []string{"Year", "Region"}}))
	}
	expect(t, env.ReadParquet(root+"/lake"), `N int64, Year int64, Region string | 1 2023 "x" | 2 2024 "a/b c+d"`)
	expect(t, env.ReadText(root+"/.lake*", engine.TextOptions{Recursive: true}), `error: no file matches`)

	// Large enough for several parts or blocks, and replaced by a job that reads it.
	const n = 1_600_000
	big := root + "/big.csv"
	must(t, env.GenerateSequence(1, n).WriteCSV(big))
	expectError(t, env.ReadCSV(big).Filter(func(i int64) (bool, error) {
		if i == n {
			return false, errors.New("at the very end")
		}
		return true, nil
	}).WriteCSV(big, overwrite), "at the very end")
	must(t, env.ReadCSV(big).Map(func(i int64) int64 { return -i }).WriteCSV(big, overwrite))
	must(t, env.ReadCSV(big).WriteParquet(root+"/big.parquet"))
	expect(t, env.ReadParquet(root+"/big.parquet").Sum("Value"), fmt.Sprint("Value int64 | ", -n*(n+1)/2))
}
