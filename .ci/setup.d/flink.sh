# shellcheck shell=bash
# shellcheck shell=bash
# tests/flink starts clusters of both versions from these jars, and rebuilds the bridge against the first.
export FLINK_CACHE="$TOOLS/flink"
for version in 1.20.1 2.2.0; do
	FLINK_VERSION=$version tests/flink/cluster.sh fetch >/dev/null
done
export SLUICE_TEST_FLINK=1
