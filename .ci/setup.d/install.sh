# shellcheck shell=bash
# tests/install builds a release, which is too slow for an everyday run.
export SLUICE_TEST_INSTALL=1
