"""Speed and memory of imports and exports: python -m benchmarks.files [--size ROWS] [--formats csv xlsx …]

Memory is the peak of the largest server process, and is read from /proc, so it needs Linux.
"""

import argparse
import csv
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import xlsxwriter

from benchmarks import robots
from benchmarks.installation import Installation
from benchmarks.measuring import note, print_table, seconds_of

COLUMNS = [
    "Body",
    "Unit",
    "Category",
    "Code",
    "Paid",
    "Trans No",
    "Amount",
    "Kind",
    "Supplier ID",
    "Supplier",
]
FORMATS = ["csv", "xlsx", "json", "jsonl"]


def payment(n: int) -> dict[str, str]:
    cells = ["Made-up Council", f"Unit {n % 17}", f"Maintenance and repairs {n % 90}", f"D{n % 9000:04}"]
    cells += [f"{n % 28 + 1:02}/07/2027", f"T-{n}", f"{n * 7919 % 10**6 / 100:.2f}", "Revenue"]
    return dict(zip(COLUMNS, [*cells, f"20000000_{n}", f"Supplier {n % 3000}"], strict=True))


def write_file(path: Path, size: int) -> Path:
    rows = map(payment, range(size))
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, COLUMNS)
            for number, row in enumerate(rows, 1):
                for column, cell in enumerate(row.values()):
                    sheet.write_string(number, column, cell)
        return path
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(rows)
        elif path.suffix == ".jsonl":
            file.writelines(msgspec.json.encode(row).decode() + "\n" for row in rows)
        else:
            file.writelines(",["[not n] + msgspec.json.encode(row).decode() for n, row in enumerate(rows))
            file.write("]")
    return path


def import_file(server: Installation, queue: str, path: Path, size: int) -> None:
    server.create_queue(queue)
    with path.open("rb") as file:
        form = {"files": {"file": file}, "data": {"reference_column": "Trans No"}}
        batch = server.call("POST", f"/api/v1/queues/{queue}/imports", **form)
    while batch["state"] == "importing":
        time.sleep(0.2)
        batch = server.call("GET", f"/api/v1/batches/{batch['id']}")
    if batch["added"] != size:
        raise RuntimeError(f"The import added {batch['added']} of {size} rows: {batch['errors'][:1]}")


def bulk_add_seconds(server: Installation, size: int) -> float:
    server.create_queue("bulk")
    seconds = 0.0
    for first in range(0, size, 10_000):
        items = [
            {"input": payment(n), "reference": f"T-{n}"} for n in range(first, min(first + 10_000, size))
        ]
        seconds += seconds_of(
            partial(server.call, "POST", "/api/v1/queues/bulk/items/bulk", {"items": items})
        )
    return seconds


def export(server: Installation, queue: str, format: str) -> None:
    with server.http.stream("GET", f"/api/v1/queues/{queue}/export?format={format}", timeout=3600) as answer:
        for _ in answer.raise_for_status().iter_raw():
            pass


def python_processes(pid: int) -> Iterator[Path]:
    folder = Path(f"/proc/{pid}")
    if not (folder / "comm").read_text().startswith("postgres"):
        yield folder
        for children in folder.glob("task/*/children"):
            for child in children.read_text().split():
                yield from python_processes(int(child))


def measure(server: Installation, name: str, size: int, action: Callable[[], object]) -> list[str]:
    for process in python_processes(server.process.pid):
        (process / "clear_refs").write_text("5")  # Forgets the peak so far.
    seconds = seconds_of(action)
    statuses = [(process / "status").read_text() for process in python_processes(server.process.pid)]
    peak = max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) * 1024 / 1e6
    note(f"{name}: {seconds:.1f} s, {peak:.0f} MB")
    return [name, f"{size:,}", f"{seconds:.1f}", f"{size / seconds:,.0f}", f"{peak:.0f}"]


def robots_meanwhile(server: Installation, path: Path) -> None:
    """Two robots work on the queue that the file goes into."""
    tokens = server.performers("bulk", 2)
    work = partial(robots.run, server.port, tokens, robots.claiming("bulk", 1), 1)
    alone, meanwhile = work().rate, []
    with path.open("rb") as file:
        batch = server.call("POST", "/api/v1/queues/bulk/imports", files={"file": file})
        while server.call("GET", f"/api/v1/batches/{batch['id']}")["state"] == "importing":
            meanwhile.append(work().rate)
    rates = [alone, sum(meanwhile) / len(meanwhile), min(meanwhile)]
    print_table(
        ["Robots alone, items/s", "During an import", "Its slowest second"], [[f"{r:,.0f}" for r in rates]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=["csv"])
    parser.add_argument("--robots", action="store_true", help="also time robots during a CSV import")
    arguments = parser.parse_args()
    size, tenth = arguments.size, arguments.size // 10
    with TemporaryDirectory() as scratch, Installation() as server:
        # These items are also the robots' work.
        added = max(tenth, 10_000)
        seconds = bulk_add_seconds(server, added)
        rows = [["REST bulk add", f"{added:,}", f"{seconds:.1f}", f"{added / seconds:,.0f}", ""]]
        for format, count in [("csv", tenth), *((format, size) for format in arguments.formats)]:
            queue, path = f"{format}-{count}", write_file(Path(scratch, f"rows.{format}"), count)
            rows.append(
                measure(server, f"Import {format}", count, partial(import_file, server, queue, path, count))
            )
            if count == size and format != "json":
                rows.append(
                    measure(server, f"Export {format}", count, partial(export, server, queue, format))
                )
        print_table(["What", "Rows", "Seconds", "Rows a second", "Peak MB"], rows)
        if arguments.robots:
            robots_meanwhile(server, write_file(Path(scratch, "rows.csv"), size))


if __name__ == "__main__":
    main()
