"""The dashboard with 70 months of both taxi services: its sizes, and readers during a rebuild."""

import asyncio
import os
import statistics
import subprocess
import time

import numpy as np

from benchmarks.timing import LAKE, WORK, measure
from lake_platform.domains.taxi import sample
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import free_ports, is_listening

MONTHS = np.arange("2019-01", "2024-11", dtype="datetime64[M]")
TRIPS_A_FILE = 30_000
"""Enough for every zone to have trips in every month, which is what sets a page's size."""
READERS = 200
PAUSE_SECONDS = 0.25
"""Between one reader's requests: far less than a person takes."""
MOST_SECONDS = 60

FOLDER = WORK / "dashboard"
SITE = FOLDER / ".lake" / "dashboard" / "site"
ENV = {"LAKE_OFFLINE": "1", "LAKE_DOMAINS": "taxi", "LAKE_HOME": str(FOLDER / ".lake")}


def build_lake() -> None:
    inbox, random = FOLDER / ".lake" / "inbox", np.random.default_rng(1)
    if not inbox.exists():
        for name in ("taxi_trips", "taxi_zones", "weather"):
            (inbox / name).mkdir(parents=True)
        sample.write_zones(inbox)
        sample.write_weather(inbox, random)
        for month in map(str, MONTHS):
            for service in ("yellow", "green"):
                sample.write_trips(inbox, service, month, TRIPS_A_FILE, random)
    measure([*LAKE, "run", "taxi"], FOLDER, ENV)


def outdate_site() -> None:
    for record in SITE.rglob("build.json"):
        record.unlink()


async def read(port: int, paths: list[str], number: int, until: asyncio.Event) -> list[float]:
    """Seconds for each whole response, never from a cache. Any error ends the benchmark."""
    await asyncio.sleep(PAUSE_SECONDS * number / READERS)
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**22)
    seconds = []
    while not until.is_set():
        path, start = paths[(number + len(seconds)) % len(paths)], time.perf_counter()
        writer.write(
            f"GET /{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept-Encoding: gzip\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"{path}: {head.splitlines()[0]!r}")
        await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
        seconds.append(time.perf_counter() - start)
        await asyncio.sleep(PAUSE_SECONDS)
    writer.close()
    return seconds


async def read_during_rebuild(port: int, paths: list[str]) -> list[float]:
    until, before = asyncio.Event(), SITE.resolve()
    readers = asyncio.gather(*(read(port, paths, n, until) for n in range(READERS)))
    outdate_site()
    command = [*LAKE, "dashboard", "--build-only"]
    await asyncio.to_thread(
        subprocess.run,
        command,
        cwd=FOLDER,
        env=os.environ | ENV,
        check=True,
        capture_output=True,
        timeout=MOST_SECONDS,
    )
    # The server takes up the new build in this time.
    await asyncio.sleep(2)
    until.set()
    assert SITE.resolve() != before
    return [seconds for reader in await readers for seconds in reader]


def main() -> None:
    build_lake()
    measure([*LAKE, "dashboard", "--build-only"], FOLDER, ENV)
    outdate_site()
    seconds, megabytes = measure([*LAKE, "dashboard", "--build-only"], FOLDER, ENV)
    print(f"A rebuild with {len(MONTHS)} months: {seconds:.2f} s, {megabytes:,.0f} MB")
    shared = [file for file in SITE.iterdir() if file.suffix in (".js", ".css", ".svg")]
    pages = sorted(SITE.rglob("*.html"))
    for page in pages:
        print(f"  {page.relative_to(SITE)!s:<20} {page.stat().st_size / 1e6:5.2f} MB")
    print(f"  {'scripts and style':<20} {sum(f.stat().st_size for f in shared) / 1e6:5.2f} MB")

    [port] = free_ports(1)
    paths = [file.relative_to(SITE).as_posix() for file in pages + shared]
    command = [*LAKE, "dashboard", "--port", str(port)]
    with subprocess.Popen(command, cwd=FOLDER, env=os.environ | ENV) as server:
        try:
            wait_until(lambda: is_listening(port), "the dashboard")
            time.sleep(1)
            times = asyncio.run(read_during_rebuild(port, paths))
        finally:
            server.terminate()
    cuts = statistics.quantiles(times, n=100)
    print(
        f"{READERS} readers during a rebuild: {len(times):,} responses, no error; median "
        f"{cuts[49] * 1e3:.1f} ms, 95th percentile {cuts[94] * 1e3:.1f} ms, "
        f"slowest {max(times) * 1e3:.0f} ms"
    )


if __name__ == "__main__":
    main()
