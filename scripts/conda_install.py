"""Installs conda-forge packages into a directory, on a machine with no conda client.

Usage: conda_install.py DIRECTORY SPEC...
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(directory: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, directory, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
