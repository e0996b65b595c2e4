"""The server and the export under load and faults. It starts its own server, on loopback.

usage: tools/python -m tools.load MEASURE [--model=NAME|DIR] [--requests=N]

long     a 20 KB comment, the server's first request included, and the longest within 800 ms
clients  the throughput of 32 clients, beside one's
flood    N requests, some at ten times capacity: is each reply right, and is memory flat?
kill     SIGKILL during corrections: is each acknowledged one in the file?
behind   a short comment behind each costly request and 500 stalled connections, beside alone
keyless  the memory that 500 connections without a key take, when each sends 2 MB
stop     the time from SIGTERM to the exit, with 500 stalled connections
reload   N (20) reloads under load: does a request fail, and is memory flat?
export   the memory that the SavedModel takes for one batch of N (1,024) texts of 20 KB
"""

import argparse
import asyncio

from tools.load import deployment, hindrance, traffic

MEASURES = (
    *(traffic.long, traffic.clients, traffic.flood, traffic.kill),
    *(hindrance.behind, hindrance.keyless, hindrance.stop),
    *(deployment.reload, deployment.export),
)


def main() -> None:
    measures = {measure.__name__: measure for measure in MEASURES}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--requests", type=int)
    given = parser.parse_args()
    asyncio.run(measures[given.measure](given.model, given.requests))


if __name__ == "__main__":
    main()
