package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/flink"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// NewRemoteEnvironment returns an environment that runs jobs on an Apache Flink session
// cluster, 1.20 or 2.x, whose REST endpoint is at host and port. It connects when a job starts.
// host may also be a URL, such as "https://gateway/flink", and port is then 0 or as in it. These keys of the configuration apply:
//
//	security.ssl.rest.enabled     true for https
//	sluice.flink.authorization    the Authorization header of every request
//	sluice.flink.worker           a sluice program for the cluster's platform
//	sluice.flink.staging          a shared folder or URI, for large results
//	sluice.flink.slot-timeout     how long a job waits for a slot
//	sluice.flink.broadcast-limit  the largest input of a join to copy to every subtask
func NewRemoteEnvironment(host string, port int, config ...Configuration) *Environment {
	address, err := parseClusterAddress(host, port)
	secure := address.Scheme == "https"
	cluster := &flink.Cluster{Address: address.Host, Path: address.Path}
	e := newEnvironment("remote", cluster, config)
	cluster.Options = func() flink.Options {
		s := e.current()
		s.cluster.HTTPS, s.cluster.MemoryLimit = s.cluster.HTTPS || secure, s.memoryLimit
		_, s.cluster.Compiled = e.currentHost().(compiledHost)
		return s.cluster
	}
	e.err = cmp.Or(e.err, err)
	return e
}

// parseClusterAddress returns the URL of a REST endpoint, with a port, and without a slash at the end.
func parseClusterAddress(host string, port int) (url.URL, error) {
	wrong := errors.New(`NewRemoteEnvironment: want a host's name and a port from 1 to 65535, as in ("localhost", 8081), or a URL and 0, as in ("https://gateway/flink", 0)`)
	if _, err := netip.ParseAddr(host); err == nil && strings.Contains(host, ":") {
		host = "[" + strings.Replace(host, "%", "%25", 1) + "]"
	}
	if !strings.Contains(host, "://") {
		host = "//" + host
	}
	u, err := url.Parse(host)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(host, "?#") {
		return url.URL{}, wrong
	}
	usual, known := map[string]int{"": 0, "http": 80, "https": 443}[u.Scheme]
	stated, _ := strconv.Atoi(u.Port()) // 0 if there is none
	chosen := cmp.Or(port, stated, usual)
	if !known || chosen < 1 || chosen > 65535 || stated != 0 && stated != chosen {
		return url.URL{}, wrong
	}
	return url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(u.Hostname(), strconv.Itoa(chosen)), Path: strings.TrimRight(u.Path, "/")}, nil
}

func clusterKeys() map[string]configKey {
	// Config does not show these while they are as at first, so that a local environment lists none.
	key := func(set func(o *flink.Options, value string) error, get func(o *flink.Options) string) configKey {
		return configKey{
			func(s *settings, value string) error { return set(&s.cluster, value) },
			func(s *settings) string {
				if usual := flink.DefaultOptions(); get(&s.cluster) == get(&usual) {
					return ""
				}
				return get(&s.cluster)
			},
		}
	}
	return map[string]configKey{
		"security.ssl.rest.enabled": key(func(o *flink.Options, value string) (err error) {
			if o.HTTPS, err = strconv.ParseBool(value); err != nil {
				return fmt.Errorf("%q is neither true nor false", value)
			}
			return nil
		}, func(o *flink.Options) string { return strconv.FormatBool(o.HTTPS) }),

		"sluice.flink.authorization": key(func(o *flink.Options, value string) error {
			o.Authorization = strings.TrimSpace(value)
			return nil
		}, func(*flink.Options) string { return "" }), // a secret

		"sluice.flink.worker": key(func(o *flink.Options, value string) (err error) {
			o.Worker = value
			if value != "" {
				_, err = os.Stat(value)
			}
			return err
		}, func(o *flink.Options) string { return o.Worker }),

		"sluice.flink.staging": key(func(o *flink.Options, value string) (err error) {
			o.Staging = value
			if value != "" {
				_, err = vfs.Parse(value)
			}
			return err
		}, func(o *flink.Options) string { return o.Staging }),

		"sluice.flink.slot-timeout": key(func(o *flink.Options, value string) (err error) {
			o.SlotTimeout, err = parseDuration(value)
			return err
		}, func(o *flink.Options) string { return o.SlotTimeout.Round(time.Millisecond).String() }),

		"sluice.flink.broadcast-limit": key(func(o *flink.Options, value string) (err error) {
			o.BroadcastLimit = 0
			if value != "0" {
				o.BroadcastLimit, err = spill.ParseSize(value)
			}
			return err
		}, func(o *flink.Options) string {
			if o.BroadcastLimit == 0 {
				return "0"
			}
			return spill.FormatSize(o.BroadcastLimit)
		}),
	}
}

// ReleaseClusters cancels remote jobs and frees the rows that [DataSet.Cache] keeps on clusters, both
// of which would outlast the process. A session calls it as it ends.
func ReleaseClusters() { flink.ReleaseAll() }

// RunWorker is the main function of the process that a cluster starts for each subtask of a job, and
// returns its exit status. startHost is called only if the job needs a host.
// The function that it returns with that is called if the host's context ends, for the reason.
func RunWorker(args []string, startHost func() (h host.Host, whyStopped func() error, err error)) int {
	return flink.RunWorker(args, &builder{env: NewLocalEnvironment(), startHost: startHost})
}

// A builder makes again, in a worker, what an Environment made of the user's values.
type builder struct {
	env        *Environment
	startHost  func() (host.Host, func() error, error)
	whyStopped func() error
}

func (b *builder) StartHost() error {
	h, whyStopped, err := b.startHost()
	b.env.SetHost(h)
	b.whyStopped = whyStopped
	return err
}

func (b *builder) WhyStopped() error       { return b.whyStopped() }
func (b *builder) Host() host.Host         { return b.env.currentHost() }
func (b *builder) Codecs() *codec.Registry { return b.env.codecs }

func (b *builder) RegisterType(t reflect.Type, encode, decode any) error {
	return b.env.RegisterType(reflect.Zero(t).Interface(), encode, decode)
}

func (b *builder) Generator(call string, format any, at vfs.Location) (source.Source, error) {
	var d *DataSet
	switch {
	case at.Path != "":
		d = b.env.readFileAt(format, at)
	case call == "CreateInput":
		d = b.env.CreateInput(format)
	default:
		d = b.env.FromParallelCollection(format)
	}
	if err := cmp.Or(b.env.err, d.err); err != nil {
		return nil, err
	}
	return d.node.Op.(plan.Read).Source, nil
}
