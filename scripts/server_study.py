"""The server beside `Parser`, in one run: its rate with 32 clients, and a lone request's time.

    python scripts/server_study.py TEXT

The clients are in this process, on the same cores, and each sends one sentence at a time.
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from srlfast import Parser
from srlfast.bench.timing import seconds
from srlfast.bench.workload import load_workload


async def client(port: int, texts: Iterator[str]) -> list[float]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    times = []
    for text in texts:
        start, body = time.perf_counter(), json.dumps({"texts": [text]})
        writer.write(
            f"POST /parse HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"length: (\d+)", head)[1]))
        assert json.loads(answer)["documents"][0]["text"] == text
        times.append(time.perf_counter() - start)
    writer.close()
    return times


async def clients(port: int, count: int, texts: list[str]) -> list[float]:
    shared = iter(texts)
    return [
        t
        for own in await asyncio.gather(*(client(port, shared) for _ in range(count)))
        for t in own
    ]


async def beside_a_long_text(port: int, texts: list[str]) -> list[float]:
    long = asyncio.create_task(clients(port, 1, [" ".join(texts * 3)]))
    short = await client(port, (text for text in texts if not long.done()))
    return [(await long)[0], median(short), max(short)]


if __name__ == "__main__":
    texts, parser = load_workload(sys.argv[1]).texts, Parser.load()
    command = sys.executable, "-m", "srlfast", "serve", "--port=0"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        port = int(server.stderr.readline().rpartition(":")[2])
        works = lambda: list(parser.pipe(texts)), lambda: asyncio.run(clients(port, 32, texts))
        pairs = [[len(texts) / seconds(work)[0] for work in works] for _ in range(4)][1:]
        piped, served = map(median, zip(*pairs, strict=True))
        print(f"pipe {piped:,.0f} a second, the server {served:,.0f}: {served / piped:.0%}")
        alone = median(seconds(lambda text=text: parser.parse(text))[0] for text in texts[:400])
        asked = median(asyncio.run(clients(port, 1, texts[:400])))
        print(f"one sentence: parse {1000 * alone:.1f} ms, a request {1000 * asked:.1f} ms")
        times = asyncio.run(beside_a_long_text(port, texts))
        print(
            "beside a text of {:.1f} s, short ones take {:.3f} s, {:.3f} s at most".format(*times)
        )
        server.terminate()
