#!/usr/bin/env bash
# Builds the bridge's jar, with the JDK 17 on the PATH and against Flink 1.20.
# The same sources and compiler always give the same bytes.
#
# usage: build.sh [JAR]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
lib=$(FLINK_VERSION=1.20.1 "$here/../../../../tests/flink/cluster.sh" fetch)
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

javac --release 11 -proc:none -Xlint:all,-path,-classfile,-serial -Werror -cp "$lib/*" -d "$classes" "$here"/java/sluice/*.java
# The sources go along, so that a test without Java can tell that the jar is stale.
cp "$here"/java/sluice/*.java "$classes/sluice"
(cd "$classes" && LC_ALL=C && jar --create --no-manifest --date 2020-01-01T00:00:00Z --file bridge.jar sluice/*)
mv "$classes/bridge.jar" "${1:-$here/bridge_gen.jar}"
