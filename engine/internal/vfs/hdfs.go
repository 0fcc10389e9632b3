package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

// hadoop is the HDFS at an authority: "[user@]host:port", a name service, or "" for the configured one.
//
// The client takes no context, so each use has its own, whose sockets close when the context ends.
type hadoop struct{ authority string }

func (h hadoop) connect(ctx context.Context) (*hdfs.Client, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("reading Hadoop's configuration: %w", err)
	}
	options := hdfs.ClientOptionsFromConf(conf)
	name, host, named := strings.Cut(h.authority, "@")
	if !named {
		name, host = os.Getenv("HADOOP_USER_NAME"), h.authority
	}
	options.User = name
	if name == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("set HADOOP_USER_NAME: %w", err)
		}
		options.User = current.Username
	}
	if _, _, err := net.SplitHostPort(host); err == nil {
		options.Addresses = []string{host}
	} else if host != "" {
		options.Addresses = conf.NamenodesForNameservice(host)
		if len(options.Addresses) == 0 {
			options.Addresses = []string{host + ":8020"}
		}
	}
	if len(options.Addresses) == 0 {
		return nil, errors.New("no name node is known: write hdfs://host:port/path, or set HADOOP_CONF_DIR")
	}
	if file := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); file != "" {
		if options.Token, err = hdfs.LoadDelegationTokenFile(file); err != nil {
			return nil, fmt.Errorf("HADOOP_TOKEN_FILE_LOCATION: %w", err)
		}
	} else if options.KerberosClient != nil {
		return nil, errors.New("the cluster uses Kerberos: name a delegation token (hdfs fetchdt FILE) in HADOOP_TOKEN_FILE_LOCATION")
	}
	options.NamenodeDialFunc = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: 20 * time.Second}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return boundConn{conn, context.AfterFunc(ctx, func() { conn.Close() })}, nil
	}
	options.DatanodeDialFunc = options.NamenodeDialFunc
	return hdfs.NewClient(options)
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

func (h hadoop) use(ctx context.Context, do func(*hdfs.Client) error) error {
	client, err := h.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return do(client)
}

func (h hadoop) stat(ctx context.Context, name string) (e entry, err error) {
	err = h.use(ctx, func(c *hdfs.Client) error {
		info, err := c.Stat(path.Clean(name))
		if err == nil {
			e = entryOf(info)
		}
		return err
	})
	return e, err
}

func (h hadoop) readDir(ctx context.Context, name string) (entries []entry, err error) {
	err = h.use(ctx, func(c *hdfs.Client) error {
		infos, err := c.ReadDir(path.Clean(name))
		for _, info := range infos {
			entries = append(entries, entryOf(info))
		}
		return err
	})
	return entries, err
}

func (h hadoop) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return h.openFile(ctx, name)
}

func (h hadoop) openAt(ctx context.Context, name string) (RandomAccess, error) {
	return h.openFile(ctx, name)
}

func (h hadoop) openFile(ctx context.Context, name string) (*hadoopFile, error) {
	client, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	file, err := client.Open(name)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &hadoopFile{FileReader: file, client: client}, nil
}

type hadoopFile struct {
	*hdfs.FileReader
	client *hdfs.Client
	mu     sync.Mutex // the client's ReadAt seeks
}

func (f *hadoopFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.FileReader.ReadAt(p, offset)
}

func (f *hadoopFile) Size() int64  { return f.Stat().Size() }
func (f *hadoopFile) Close() error { return errors.Join(f.FileReader.Close(), f.client.Close()) }

func (h hadoop) move(ctx context.Context, from, to string) error {
	return h.use(ctx, func(c *hdfs.Client) error { return c.Rename(from, to) })
}

func (h hadoop) makeFolder(ctx context.Context, name string) error {
	return h.use(ctx, func(c *hdfs.Client) error { return c.MkdirAll(name, 0o755) })
}

func (h hadoop) removeFile(ctx context.Context, name string) error {
	return h.use(ctx, func(c *hdfs.Client) error { return c.Remove(name) })
}

func (h hadoop) removeFolder(ctx context.Context, name string) error {
	return h.use(ctx, func(c *hdfs.Client) error { return c.RemoveAll(name) })
}

func (h hadoop) stage(ctx context.Context, name string, overwrite bool) (staged, error) {
	client, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &hadoopStaged{ctx: ctx, system: h, client: client, target: name, temporary: path.Join(path.Dir(name), temporaryName()), overwrite: overwrite}
	if err = client.MkdirAll(path.Dir(name), 0o755); err == nil {
		s.FileWriter, err = client.Create(s.temporary)
	}
	if old, absent := client.Stat(name); err == nil && absent == nil {
		err = client.Chmod(s.temporary, old.Mode().Perm())
	}
	if err != nil {
		s.abort()
		return nil, err
	}
	return s, nil
}

type hadoopStaged struct {
	*hdfs.FileWriter
	ctx               context.Context
	system            hadoop
	client            *hdfs.Client
	target, temporary string
	overwrite         bool
	written           int64
}

func (s *hadoopStaged) Write(data []byte) (int, error) {
	n, err := s.FileWriter.Write(data)
	s.written += int64(n)
	return n, err
}

// finish waits for the name node, which completes a file only once the data nodes have reported its last blocks.
func (s *hadoopStaged) finish() error {
	err := s.retry(5*time.Millisecond, time.Second, s.Close)
	if !hdfs.IsErrReplicating(err) {
		return err
	}
	// Only the library's first try names the last block. If that came too early, the name node must ask the data nodes for it.
	err = s.retry(4*time.Second, time.Minute, func() error {
		if closed, failure := s.client.RecoverLease(s.temporary); closed || failure != nil {
			return failure
		}
		return &fs.PathError{Op: "close", Path: s.temporary, Err: hdfs.ErrReplicating}
	})
	if err != nil {
		return err
	}
	info, err := s.client.Stat(s.temporary)
	if err == nil && info.Size() != s.written {
		err = fmt.Errorf("the cluster has kept only %d of %d bytes: write the file again", info.Size(), s.written)
	}
	return err
}

// retry calls try while the file is being replicated, with waits that double from the first to the longest.
func (s *hadoopStaged) retry(first, longest time.Duration, try func() error) error {
	for wait := first; ; wait *= 2 {
		if err := try(); !hdfs.IsErrReplicating(err) || wait > longest {
			return err
		}
		select {
		case <-time.After(wait):
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
}

func (s *hadoopStaged) commit() error {
	if _, err := s.client.Stat(s.target); !s.overwrite && !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, errExists)
	}
	if err := s.client.Rename(s.temporary, s.target); err != nil {
		return err
	}
	s.client.Close()
	return nil
}

func (s *hadoopStaged) abort() {
	if s.FileWriter != nil {
		_ = s.Abandon() // stops its goroutines; the file goes next
	}
	s.client.Close()
	ctx, cancel := cleanUpContext(s.ctx)
	defer cancel()
	_ = s.system.removeFile(ctx, s.temporary) // if it stays, its name hides it from readers
}
