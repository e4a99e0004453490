"""`python download.py SPEC FOLDER` installs a conda-forge package, in a process of its own."""

import asyncio
import os
import sys

import rattler


async def download(spec: str, prefix: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(download(*sys.argv[1:]))
    os._exit(0)  # rattler's threads can abort Python while it shuts down.
