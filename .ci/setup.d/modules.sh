# shellcheck shell=bash
# The tests of %require download modules through the go command's own proxy.
export SLUICE_TEST_MODULE_PROXY=1
