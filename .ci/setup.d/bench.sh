# shellcheck shell=bash
# Polars, against whose types bench/peers.py is checked.

"$SLUICE_TEST_PYTHON" -c 'import polars' 2>/dev/null || "$SLUICE_TEST_PYTHON" -m pip install --quiet polars
