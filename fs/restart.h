/*
 * libarchive brings the system's C++ library into the process before main(), and a DuckDB from
 * conda may need the newer one that lies beside it. Only a new start can put that one first.
 */
#pragma once

/* Call before anything else. Returns if no restart is needed, or none is possible. */
void restart_if_duckdb_needs_it(char **words);
