"""Installs conda-forge packages on a machine that has no conda. Usage: conda_install.py PREFIX CACHE SPEC..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(prefix: str, cache: str, *specs: str) -> None:
    gateway = Gateway(cache_dir=Path(cache, "index"))
    records = await solve(["conda-forge"], list(specs), gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=Path(prefix), cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
    os._exit(0)  # rattler's worker threads can crash an orderly shutdown
