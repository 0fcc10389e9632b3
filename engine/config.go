package engine

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/flink"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Configuration holds settings under Flink's keys, and Sluice's own:
//
//	parallelism.default             4
//	restart-strategy.type           none, fixed-delay, failure-rate or exponential-delay
//	restart-strategy.KIND.*         as in Flink, such as restart-strategy.fixed-delay.attempts
//	pipeline.name                   the name of a job that is given none
//	pipeline.cached-files           name:a,path:/tmp/a;name:b,path:/tmp/b,executable:true
//	pipeline.global-job-parameters  key:value,other:'a, quoted: value'
//	rest.port                       of the web UI
//	sluice.memory-limit             512MB
//	sluice.batch-size               rows in a batch
//	sluice.optimizer                on, or off to run plans as they were written
//	sluice.flink.*                  see NewRemoteEnvironment
type Configuration map[string]string

type settings struct {
	parallelism int
	oneWorker   bool
	batchRows   int
	rulesOff    bool
	memoryLimit int64 // 0 for the default
	restPort    int
	jobName     string
	restart     RestartStrategy
	parameters  map[string]string
	cachedFiles []job.CachedFile
	registered  []any
	cluster     flink.Options
}

func defaultSettings() settings {
	const flinkRestPort = 8081
	return settings{parallelism: DefaultLocalParallelism(), batchRows: column.BatchRows, restPort: flinkRestPort, cluster: flink.DefaultOptions()}
}

func (s *settings) setParallelism(n int) error {
	s.parallelism = n
	if n == DefaultParallelism {
		s.parallelism = DefaultLocalParallelism()
	}
	return checkParallelism(n)
}

// A configKey reads and writes one setting as text. get gives "" for one that is not set.
type configKey struct {
	set func(s *settings, value string) error
	get func(s *settings) string
}

// configKeys lists the keys, apart from those of restart strategies.
func configKeys() map[string]configKey {
	number := func(field func(*settings) *int, least, most int) configKey {
		return configKey{
			func(s *settings, value string) (err error) {
				*field(s), err = parseInt(value, least, most)
				return err
			},
			func(s *settings) string { return strconv.Itoa(*field(s)) },
		}
	}
	keys := map[string]configKey{
		"parallelism.default": {
			func(s *settings, value string) error {
				n, err := strconv.Atoi(strings.TrimSpace(value))
				if err != nil {
					return fmt.Errorf("%q is not a whole number", value)
				}
				return s.setParallelism(n)
			},
			func(s *settings) string { return strconv.Itoa(s.parallelism) },
		},
		"rest.port":         number(func(s *settings) *int { return &s.restPort }, 0, 65535),
		"sluice.batch-size": number(func(s *settings) *int { return &s.batchRows }, 1, 1<<20),
		"sluice.memory-limit": {
			func(s *settings, value string) (err error) {
				s.memoryLimit, err = spill.ParseSize(value)
				return err
			},
			func(s *settings) string { return spill.FormatSize(spill.NewBudget(s.memoryLimit).Limit()) },
		},
		"sluice.optimizer": {
			func(s *settings, value string) error {
				if value != "on" && value != "off" {
					return fmt.Errorf("%q is neither on nor off", value)
				}
				s.rulesOff = value == "off"
				return nil
			},
			func(s *settings) string { return map[bool]string{false: "on", true: "off"}[s.rulesOff] },
		},
		"pipeline.name": {
			func(s *settings, value string) error { s.jobName = value; return nil },
			func(s *settings) string { return s.jobName },
		},
		"pipeline.global-job-parameters": {
			func(s *settings, value string) (err error) {
				s.parameters, err = parseMap(value)
				return err
			},
			func(s *settings) string { return formatMap(s.parameters) },
		},
		"pipeline.cached-files": {(*settings).setCachedFiles, (*settings).formatCachedFiles},
	}
	maps.Copy(keys, clusterKeys())
	return keys
}

// Configure changes the settings that config has keys for. After an error it has changed none.
func (e *Environment) Configure(config Configuration) error {
	return e.change("configuration", func(s *settings) error {
		keys := configKeys()
		for _, name := range slices.Sorted(maps.Keys(config)) {
			if key, ok := keys[name]; ok {
				if err := key.set(s, config[name]); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			} else if known := append(slices.Sorted(maps.Keys(keys)), restartKeyNames()...); !slices.Contains(known, name) {
				if near := names.Nearest(name, known); near != "" {
					return fmt.Errorf("unknown key %q; did you mean %q?", name, near)
				}
				return fmt.Errorf("unknown key %q; the keys are %s and restart-strategy.*", name, strings.Join(known[:len(keys)], ", "))
			}
		}
		return s.restart.configure(config)
	})
}

// Config returns the settings as they stand. Changing the result changes nothing: see [Environment.Configure].
func (e *Environment) Config() Configuration {
	s := e.current()
	config := s.restart.configuration()
	for name, key := range configKeys() {
		if value := key.get(&s); value != "" {
			config[name] = value
		}
	}
	return config
}

func (s *settings) setCachedFiles(value string) error {
	entries, err := splitQuoted(value, ';')
	s.cachedFiles = nil
	for _, entry := range entries {
		fields, err := parseMap(unquote(entry))
		if err != nil {
			return err
		}
		for name := range fields {
			if name != "name" && name != "path" && name != "executable" {
				return fmt.Errorf("unknown field %q: a file has name, path and executable", name)
			}
		}
		executable := strings.EqualFold(fields["executable"], "true")
		if err := s.addCachedFile(job.CachedFile{Name: fields["name"], Path: fields["path"], Executable: executable}); err != nil {
			return err
		}
	}
	return err
}

func (s *settings) formatCachedFiles() string {
	entries := make([]string, len(s.cachedFiles))
	for i, f := range s.cachedFiles {
		entries[i] = formatMap(map[string]string{"name": f.Name, "path": f.Path, "executable": strconv.FormatBool(f.Executable)})
	}
	return strings.Join(entries, ";")
}

func parseInt(value string, least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", value, least, most)
	}
	return n, nil
}

// parseDuration reads Flink's spellings, such as "10 s", "1 min" or milliseconds without a unit, and Go's.
func parseDuration(value string) (time.Duration, error) {
	text := strings.ToLower(strings.ReplaceAll(value, " ", ""))
	if parts := regexp.MustCompile(`^([0-9.]+)(|d|day|hour|min|minute|sec|second|milli|millisecond)s?$`).FindStringSubmatch(text); parts != nil {
		units := map[string]time.Duration{
			"": time.Millisecond, "milli": time.Millisecond, "millisecond": time.Millisecond, "sec": time.Second, "second": time.Second,
			"min": time.Minute, "minute": time.Minute, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour,
		}
		if n, err := strconv.ParseFloat(parts[1], 64); err == nil && text != parts[1]+"s" {
			return time.Duration(n * float64(units[parts[2]])), nil
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`%q is not a duration such as "500 ms" or "10 s"`, value)
	}
	return d, nil
}

// parseMap reads key:value pairs between commas.
func parseMap(value string) (map[string]string, error) {
	pairs, err := splitQuoted(value, ',')
	result := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(unquote(pair), ":")
		if !ok {
			return nil, fmt.Errorf("%q is not of the form key:value", pair)
		}
		result[unquote(key)] = unquote(value)
	}
	return result, err
}

func formatMap(m map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		value := m[key]
		if strings.ContainsAny(value, `,;:'" `) {
			value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		pairs = append(pairs, key+":"+value)
	}
	return strings.Join(pairs, ",")
}

// splitQuoted cuts text at each separator that is outside quotes, and drops blank parts.
func splitQuoted(text string, separator byte) (parts []string, err error) {
	start, quote := 0, byte(0)
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) && quote != 0:
			return nil, errors.New("a quote is not closed")
		case i == len(text) || quote == 0 && text[i] == separator:
			if part := strings.TrimSpace(text[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		case quote == 0 && (text[i] == '\'' || text[i] == '"'):
			quote = text[i]
		case text[i] == quote:
			quote = 0
		}
	}
	return parts, nil
}

// unquote removes the quotes around the whole of text, within which a doubled one stands for itself.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && (text[0] == '\'' || text[0] == '"') && text[n-1] == text[0] {
		quote := text[:1]
		if inner := text[1 : n-1]; !strings.Contains(strings.ReplaceAll(inner, quote+quote, ""), quote) {
			return strings.ReplaceAll(inner, quote+quote, quote)
		}
	}
	return text
}
