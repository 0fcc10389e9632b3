# shellcheck shell=bash
# DuckDB, with which the engine's joins and aggregates are compared.

"$SLUICE_TEST_PYTHON" -c 'import duckdb' 2>/dev/null || "$SLUICE_TEST_PYTHON" -m pip install --quiet duckdb
