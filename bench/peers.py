"""The benchmark's jobs in DuckDB and Polars: `peers.py ENGINE JOB DIR`.

Prints the job's result as CSV on stdout, and the seconds it took (wall, then CPU; imports left out) on stderr.
`peers.py duckdb parquet DIR` writes trips.parquet, which the `manykeys` job reads.
"""

import csv
import os
import sys
import time
from collections.abc import Callable
from typing import Any

Rows = list[tuple[Any, ...]]

SQL = {
    "groupby": """select city, count(*) n, avg(fare) fare from 'trips.csv'
        where km > 5 and payment <> 'cash' group by city order by n desc, city limit 10""",
    "wordcount": """select word, count(*) n from (select unnest(string_split(line, ' ')) word
        from read_csv('words.txt', columns={'line': 'varchar'}, delim='\x01', header=false, auto_detect=false))
        group by word order by n desc, word limit 10""",
    "logs": """select split_part(p[7], '/', 2) section, count(*) n, sum(p[10]::bigint) bytes
        from (select string_split(line, ' ') p from read_csv('access.log', columns={'line': 'varchar'},
            delim='\x01', quote='', header=false, auto_detect=false))
        where p[9]::int >= 500 group by section order by n desc, section limit 10""",
    "join": """select segment, count(*) n, sum(fare) fare from 'trips.csv' join 'customers.csv' using (customer)
        group by segment order by segment""",
    "manykeys": """select customer, count(*) n, sum(fare) fare from 'trips.parquet'
        group by customer order by fare desc, customer limit 10""",
    "sort": "copy (select * from 'trips.csv' order by fare desc, id) to 'sorted-peer.csv'",
    "parquet": "copy (select * from 'trips.csv') to 'trips.parquet'",
}


CENTRES: Rows = [(0, 1.001, 4.003), (1, 5.007, 10.001), (2, 10.003, 18.007), (3, 20.009, 33.001), (4, 40.001, 63.003)]
STEPS = 10


def with_duckdb(job: str) -> Callable[[], Rows]:
    import duckdb

    duckdb.execute("set enable_progress_bar = false")

    def kmeans() -> Rows:
        duckdb.execute("create table points as select km, fare from 'trips.csv'")
        centres = CENTRES
        for _ in range(STEPS):
            distances = ", ".join(f"(km-{x:.17e})*(km-{x:.17e}) + (fare-{y:.17e})*(fare-{y:.17e}) d{i}" for i, x, y in centres)
            least = ", ".join(f"d{i}" for i, _, _ in centres)
            cases = " ".join(f"when d{i} then {i}" for i, _, _ in centres)
            centres = duckdb.execute(f"""select case nearest {cases} end id, avg(km), avg(fare)
                from (select *, least({least}) nearest from (select km, fare, {distances} from points))
                group by id order by id""").fetchall()
        return centres

    return kmeans if job == "kmeans" else lambda: duckdb.execute(SQL[job]).fetchall()


def with_polars(job: str) -> Callable[[], Rows]:
    import polars as pl

    col, n = pl.col, pl.len().alias("n")

    def lines(path: str) -> pl.LazyFrame:
        return pl.scan_csv(path, has_header=False, separator="\x01", quote_char=None, new_columns=["line"])

    def top(frame: pl.LazyFrame, by: str, key: str) -> pl.LazyFrame:
        return frame.sort([by, key], descending=[True, False]).head(10)

    def kmeans() -> Rows:
        points, centres = pl.scan_csv("trips.csv").select("km", "fare").collect(engine="streaming"), CENTRES
        for _ in range(STEPS):
            distances = {f"d{i}": (col("km") - x) ** 2 + (col("fare") - y) ** 2 for i, x, y in centres}
            nearest = pl.coalesce(pl.when(col(f"d{i}") == col("least")).then(i) for i, _, _ in centres)
            step = points.lazy().with_columns(**distances).with_columns(least=pl.min_horizontal(*distances))
            step = step.group_by(id=nearest).agg(col("km").mean(), col("fare").mean()).sort("id")
            centres = step.collect(engine="streaming").rows()
        return centres

    def run() -> Rows:
        if job == "kmeans":
            return kmeans()
        if job == "sort":
            pl.scan_csv("trips.csv").sort(["fare", "id"], descending=[True, False]).sink_csv("sorted-peer.csv")
            return []
        if job == "groupby":
            trips = pl.scan_csv("trips.csv").filter((col("km") > 5) & (col("payment") != "cash"))
            query = top(trips.group_by("city").agg(n, col("fare").mean()), "n", "city")
        elif job == "wordcount":
            words = lines("words.txt").select(word=col("line").str.split(" ")).explode("word")
            query = top(words.group_by("word").agg(n), "n", "word")
        elif job == "logs":
            part = col("p").list.get
            hits = lines("access.log").select(p=col("line").str.split(" ")).filter(part(8).cast(pl.Int32) >= 500)
            hits = hits.select(section=part(6).str.split("/").list.get(1), bytes=part(9).cast(pl.Int64))
            query = top(hits.group_by("section").agg(n, col("bytes").sum()), "n", "section")
        elif job == "join":
            joined = pl.scan_csv("trips.csv").join(pl.scan_csv("customers.csv"), on="customer")
            query = joined.group_by("segment").agg(n, col("fare").sum()).sort("segment")
        else:
            query = top(pl.scan_parquet("trips.parquet").group_by("customer").agg(n, col("fare").sum()), "fare", "customer")
        return query.collect(engine="streaming").rows()

    return run


if __name__ == "__main__":
    engine, job, folder = sys.argv[1:]
    os.chdir(folder)
    run = {"duckdb": with_duckdb, "polars": with_polars}[engine](job)
    start, cpu = time.perf_counter(), time.process_time()
    rows = run()
    print(f"{time.perf_counter() - start:.3f} {time.process_time() - cpu:.3f}", file=sys.stderr)
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
