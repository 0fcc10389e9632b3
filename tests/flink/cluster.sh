#!/usr/bin/env bash
# A small Apache Flink session cluster on this machine: one JobManager and two
# TaskManagers, each a process of its own, listening on loopback only.
set -euo pipefail

usage() {
	cat >&2 <<'TEXT'
usage: cluster.sh start [DIR]      start it, and print its HOST:PORT
       cluster.sh stop [DIR]       stop it
       cluster.sh add NAME [DIR]   start one more TaskManager
       cluster.sh fetch            print the folder of Flink's jars, after fetching them if need be

DIR holds the logs, the process ids (NAME.pid) and the temporary files.
It needs Java 17 and curl, and micromamba or pip to fetch the jars.

  FLINK_VERSION     1.20.1 unless set
  FLINK_CACHE       where the jars and the default DIR are
  FLINK_PORT        the REST port; a free one unless set
  FLINK_SLOTS       the slots of each TaskManager; 2 unless set
  FLINK_JVM_FLAGS   more flags for java
TEXT
	exit 2
}

version=${FLINK_VERSION:-1.20.1}
cache=${FLINK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice-flink}
lib=$cache/$version/pyflink/lib

fail() {
	echo "cluster.sh: $*" >&2
	exit 1
}

fetch() {
	[ -d "$lib" ] && return
	echo "Fetching Flink $version into $cache" >&2
	mkdir -p "$cache"
	local partial
	partial=$(mktemp -d "$cache/partial.XXXXXX")
	if ! { command -v micromamba >/dev/null &&
		micromamba create -q -y -p "$partial/flink" -c conda-forge --no-deps "apache-flink-libraries=$version" >&2; }; then
		rm -rf "$partial/flink"
		python3 -m pip install -q --no-deps --target "$partial/flink" "apache-flink-libraries==$version" >&2 ||
			{ rm -rf "$partial"; fail "neither micromamba nor pip could fetch apache-flink-libraries $version"; }
	fi
	mv "$partial/flink" "$cache/$version"
	rmdir "$partial"
}

configure() {
	cat >"$dir/config.yaml" <<YAML
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
rest.bind-port: ${FLINK_PORT:-0}
jobmanager.rpc.address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
jobmanager.rpc.port: 0
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
taskmanager.numberOfTaskSlots: ${FLINK_SLOTS:-2}
taskmanager.load-balance.mode: SLOTS
web.tmpdir: "$dir/tmp"

# Notice a lost TaskManager soon, share out idle slots, and do not keep each job's jar for an hour.
heartbeat.interval: 1s
slot.idle.timeout: 2 s
blob.service.cleanup.interval: 10

# A busy machine may keep a process waiting for longer than the usual 10 s.
pekko.ask.timeout: 30 s
taskmanager.slot.timeout: 2 min

# Flink's own start scripts work these out, and the package has none.
taskmanager.cpu.cores: 1.0
taskmanager.memory.task.heap.size: 384m
taskmanager.memory.task.off-heap.size: 0m
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.network.min: 256m
taskmanager.memory.network.max: 256m
taskmanager.memory.managed.size: 128m
taskmanager.memory.jvm-metaspace.size: 256m
taskmanager.memory.jvm-overhead.min: 192m
taskmanager.memory.jvm-overhead.max: 192m
YAML
	cat >"$dir/log4j2.properties" <<'TEXT'
rootLogger.level = INFO
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1} %m%n
TEXT
}

# launch NAME CLASS [ARG...]
launch() {
	local name=$1
	mkdir -p "$dir/tmp/$name"
	: >"$dir/$name.log"
	# shellcheck disable=SC2086 # the flags are several words
	nohup java -Xmx768m -XX:MaxDirectMemorySize=512m -XX:+UseSerialGC ${FLINK_JVM_FLAGS:-} -Djava.net.preferIPv4Stack=true \
		--add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED \
		-Dlog4j.configurationFile="$dir/log4j2.properties" -cp "$lib/*" \
		"${@:2}" --configDir "$dir" -Dio.tmp.dirs="$dir/tmp/$name" >"$dir/$name.log" 2>&1 </dev/null &
	echo $! >"$dir/$name.pid"
}

# running PIDFILE: a process id may have been given to something else since.
running() {
	[ -f "$1" ] && [[ $(ps -ww -o args= -p "$(cat "$1")") == *"--configDir $dir "* ]]
}

# await NAME COMMAND...: repeats the command until it succeeds, while the process NAME lives.
await() {
	local deadline=$((SECONDS + 300))
	until "${@:2}"; do
		sleep 0.2
		if ! kill -0 "$(cat "$dir/$1.pid")" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 20 "$dir/$1.log" >&2
			fail "$1 did not start; its log is $dir/$1.log"
		fi
	done
}

# logged_port TEXT: the port that the JobManager's log gives after the text.
logged_port() {
	sed -n "s|.*$1.*127\.0\.0\.1:\([0-9][0-9]*\).*|\1|p" "$dir/jobmanager.log" | sed -n 1p
}

listens() { [ -n "$(logged_port "$1")" ]; }

registered() {
	[[ $(curl -s --noproxy '*' -m 5 "http://127.0.0.1:$(logged_port 'Rest endpoint listening')/taskmanagers") == *"\"$1-$$\""* ]]
}

task_manager() {
	launch "$1" org.apache.flink.runtime.taskexecutor.TaskManagerRunner \
		-Djobmanager.rpc.port="$(logged_port 'Actor system started')" -Dtaskmanager.resource-id="$1-$$"
}

start() {
	running "$dir/jobmanager.pid" && fail "a cluster is running in $dir already"
	command -v java >/dev/null || fail "java is not on the PATH"
	fetch
	configure
	trap stop EXIT
	launch jobmanager org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint
	await jobmanager listens 'Rest endpoint listening'
	task_manager taskmanager1
	task_manager taskmanager2
	await taskmanager1 registered taskmanager1
	await taskmanager2 registered taskmanager2
	trap - EXIT
	echo "127.0.0.1:$(logged_port 'Rest endpoint listening')"
}

stop() {
	local file
	for file in "$dir"/*.pid; do
		if running "$file"; then
			kill -9 "$(cat "$file")" # it holds nothing that outlasts it
		fi
		rm -f "$file"
	done
	rm -rf "$dir/tmp/jobmanager" "$dir"/tmp/taskmanager* "$dir"/tmp/flink-web-*
}

use_folder() {
	mkdir -p "${1:-$cache/cluster}"
	dir=$(cd "${1:-$cache/cluster}" && pwd)
}

case ${1:-} in
fetch)
	fetch
	echo "$lib"
	;;
start | stop)
	use_folder "${2:-}"
	"$1"
	;;
add)
	[ $# -ge 2 ] || usage
	use_folder "${3:-}"
	running "$dir/jobmanager.pid" || fail "no cluster is running in $dir"
	task_manager "$2"
	await "$2" registered "$2"
	;;
*) usage ;;
esac
