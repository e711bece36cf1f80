"""Installs conda-forge's PostgreSQL into a folder: `fetch.py MAJOR PREFIX`."""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def fetch(major: str, prefix: Path) -> None:
    records = await solve(
        ["conda-forge"], [f"postgresql {major}.*"], virtual_packages=VirtualPackage.detect()
    )
    await install(records, target_prefix=prefix, show_progress=False)
    (prefix / "complete").touch()


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1], Path(sys.argv[2])))
