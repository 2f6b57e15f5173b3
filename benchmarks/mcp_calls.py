"""Times should_run through `loopx mcp`, from the SDK's client, in a small and a large workspace.

Both servers and the floor are timed in every round, so that all of them see the same machine.
"""

import argparse
import asyncio
import json
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters

from measuring import FLOOR, LOOPX, Figure, build, environment, measure, report

SMALL = 100
CALLS = 50
GROWTH = 1.2
FLOORS = 0.05


async def should_run(client: Client) -> float:
    start = time.perf_counter()
    result = await client.call_tool("should_run", {})
    seconds = time.perf_counter() - start
    if not json.loads(result.content[0].text).get("should_run"):
        raise SystemExit(f"should_run found no work: {result.content[0].text}")
    return seconds


async def timed(homes: list[Path], rounds: int) -> list[float]:
    """The median of the floor, and of a call in each workspace."""
    floors, calls = [], [[] for _ in homes]
    async with AsyncExitStack() as stack:
        servers = (
            StdioServerParameters(command=LOOPX, args=["mcp", "--agent", "ada"], env=environment(h))
            for h in homes
        )
        clients = [await stack.enter_async_context(Client(server)) for server in servers]
        for _ in range(rounds):
            floors.append(measure(FLOOR).seconds)
            for _ in range(CALLS):
                for client, samples in zip(clients, calls, strict=True):
                    samples.append(await should_run(client))
    return [median(samples) for samples in (floors, *calls)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        homes = [Path(directory, "small"), Path(directory, "large")]
        for home, size in zip(homes, (SMALL, arguments.todos), strict=True):
            build(home, size)
        floor, small, large = asyncio.run(timed(homes, arguments.rounds))
    report(
        f"floor {floor * 1000:.0f} ms; {arguments.todos:,} todos; "
        f"medians of {arguments.rounds * CALLS}",
        [
            Figure("should_run", large * 1000, "ms"),
            Figure("should_run", large / floor, "floors", FLOORS),
            Figure("should_run", large / small, f"times its time at {SMALL}", GROWTH),
        ],
    )


if __name__ == "__main__":
    main()
