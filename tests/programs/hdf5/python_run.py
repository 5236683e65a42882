"""A run of the Python package. Usage: python_run.py FILE [OPTION=JSON...]"""

import asyncio
import json
import sys
import threading

from scope_profiler import ProfileManager

region = ProfileManager.profile_region


def recurse(depth):
    with region("recurse"):
        if depth:
            recurse(depth - 1)


def work():
    for step in range(700):
        with region("step", tags=["hot"]):
            with region("solve/é"):
                sum(range(step))
            with region("output"):
                pass
    recurse(3)


async def wait():
    with region("wait"), region("sleep"):
        await asyncio.sleep(0.002)


async def wait_twice():
    await asyncio.gather(wait(), wait())


options = {name: json.loads(value) for name, value in (word.split("=") for word in sys.argv[2:])}
ProfileManager.setup(file_path=sys.argv[1], **options)
work()
if options.get("track_threads"):
    threads = [threading.Thread(target=work, name=f"worker{index}") for index in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
if options.get("track_async"):
    asyncio.run(wait_twice())
ProfileManager.finalize(verbose=False)
