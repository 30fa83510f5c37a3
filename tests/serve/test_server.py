"""A real `srlfast serve`, on a free loopback port."""

import asyncio
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests

from srlfast import Parser
from srlfast.bench.prose import make_sentences
from srlfast.compat.allennlp import Predictor
from srlfast.serve.lanes import LANES, MAX_BODY, Form, Lane
from srlfast.support.checks import Passage
from support import ROOT, SRLFAST, failure

TOKEN = "sésame".encode().hex()
TEXT = "Zoë didn’t buy 🙂 the <b>van</b>. No government has cut taxes."


@contextmanager
def running(**environment):
    command = [*SRLFAST, "serve", "--port=0", "--device=cpu"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield (
                process,
                int(re.search(r"http://127\.0\.0\.1:(\d+)", process.stderr.readline())[1]),
            )
        finally:
            process.kill()


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def __call__(self, path, body=None, token=TOKEN, **options):
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            method = session.get if body is None and not options else session.post
            return method(
                self.url + path, json=body, headers={"Authorization": f"Bearer {token}"}, **options
            )

    def begun(self, length):
        """A connection on which a request's headers are sent, and its body is not."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        head = f"POST /parse HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\n"
        connection.sendall(
            f"{head}Expect: 100-continue\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        return connection


@pytest.fixture(scope="module")
def ask():
    with running(SRLFAST_TOKEN=TOKEN) as (_, port):
        yield Client(port)


def plain(value, rounding=0):
    def score(text):
        return pytest.approx(float(text), rel=0, abs=rounding)

    return json.loads(json.dumps(value), parse_float=score)


def test_answers_equal_those_of_parse_whatever_arrives_with_them(ask, parser, pipeline):
    texts, picky = (
        [TEXT, "", *make_sentences(60)],
        Parser.load(device="cpu", min_score=0.9, kinds=["verb"]),
    )

    # ONNX Runtime adds up a padded batch in another order. The Numba path pads nothing.
    rounding = 0 if pipeline.runtime.placement.backend == "numba" else 1e-5

    def check(at):
        items = [texts[at], {"id": at, "text": texts[at - 1]}]
        options = [{}, {"min_score": 0.9, "kinds": ["verb"]}, {"rows": "events"}][at % 3]
        found = ask("/parse", {"texts": items, **options}).json()
        if "rows" in options:
            columns = parser.parse_table(items, rows="events")
            wanted = {
                "rows": [
                    dict(zip(columns, row, strict=True))
                    for row in zip(*columns.values(), strict=True)
                ]
            }
        else:
            wanted = {
                "documents": [d.to_dict() for d in (picky if options else parser).parse(items)]
            }
        assert found == plain(wanted, rounding)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(check, range(len(texts))))
    counted = re.search(r'requests_total{route="/parse",status="200"} (\d+)', ask("/metrics").text)
    assert int(counted[1]) >= len(texts)


def test_allennlp_routes(ask, parser):
    wanted = Predictor(parser).predict(TEXT)
    assert ask("/predict", data=json.dumps({"sentence": TEXT}).encode("utf-8-sig")).json() == wanted
    assert ask("/predict_batch", [{"sentence": ""}, {"sentence": TEXT}]).json()[1] == wanted
    assert ask("/predict_batch", [{"sentence": "a " * 6000}] * 3).status_code == 413


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"texts": ["a"', 400, "line 1 column 14"),
        (b'{"texts": ["\xff"]}', 400, "Invalid JSON"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b'{"text": "a"}', 422, "text"),
        (b'{"texts": "a"}', 422, "texts: Input should be a valid array"),
        (b'{"texts": [], "min_score": NaN}', 422, "min_score"),
        (iter([b" " * MAX_BODY, b" "]), 413, "limit of 2,000,000 bytes"),
    ],
    ids=range(7),
)
def test_bad_bodies(ask, body, status, cause):
    answer = ask("/parse", data=body)
    assert answer.status_code == status
    assert cause in answer.json()["detail"]


def test_the_token(ask):
    assert [ask("/parse", {"texts": []}, token).status_code for token in (TOKEN, "é", "")] == [
        200,
        401,
        401,
    ]
    assert [ask(path, token="").status_code for path in ("/metrics", "/health", "/")] == [
        401,
        200,
        200,
    ]
    assert ask("/page", data={"text": "Go.", "token": "wrong"}).status_code == 403


def test_too_much_is_refused_before_it_is_read_and_short_texts_still_pass(ask):
    with ask.begun(MAX_BODY + 1) as connection:
        assert b" 413 " in connection.recv(99)
    held = [ask.begun(MAX_BODY) for _ in range(LANES[-1][1])]
    assert all(b" 100 " in connection.recv(99) for connection in held)
    with ask.begun(MAX_BODY) as connection:
        assert re.search(rb" 503 .*retry-after: 1", connection.recv(999), re.DOTALL)
    assert ask("/parse", {"texts": ["Go."]}).status_code == 200
    for connection in held:
        connection.close()
    assert any("requests_held 0.0" in ask("/metrics").text for _ in range(200))


def test_requests_that_wait_together_are_one_batch_and_a_failure_is_only_its_own(pipeline):
    batches, go = [], threading.Event()
    lane, form = Lane(pipeline, 1, 9, batches.append), Form(pipeline.options, "documents")

    async def send(renders):
        go.clear()
        first = asyncio.ensure_future(lane.answer([], form, lambda _: go.wait()))
        while not batches:
            await asyncio.sleep(0.001)
        others = asyncio.gather(
            *(lane.answer([Passage(0, "Go.")], form, r) for r in renders), return_exceptions=True
        )
        await asyncio.sleep(0)
        go.set()
        return (await asyncio.gather(first, others))[1]

    assert (asyncio.run(send([len] * 5)), batches) == ([1] * 5, [0, 5])
    batches.clear()
    assert list(map(type, asyncio.run(send([len, int, len])))) == [int, TypeError, int]


def test_sigterm_finishes_what_was_accepted(cli):
    body = json.dumps({"texts": make_sentences(200), "rows": "events"}).encode()
    with running() as (process, port), Client(port).begun(len(body)) as connection:
        assert "give another --host or --port" in failure(cli("serve", "--port", port))
        assert b" 100 " in connection.recv(99)
        process.send_signal(signal.SIGTERM)
        connection.sendall(body)
        head, _, answer = connection.makefile("rb").read().partition(b"\r\n\r\n")
        assert b" 200 " in head
        assert len(json.loads(answer)["rows"]) > 200
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_the_routes_against_their_schema(ask, tmp_path):
    options = "--seed=1 --max-examples=15 --phases=coverage,fuzzing --generation-database=none"
    command = [*SRLFAST[:2], "schemathesis.cli", "run", f"{ask.url}/openapi.json", *options.split()]
    environment = os.environ | {"NO_PROXY": "127.0.0.1"}
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--suppress-health-check=all"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
    assert re.search(r"Tested: 6", done.stdout), done.stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_chromium(ask):
    from playwright.sync_api import sync_playwright

    text, loaded = '<img src=x onerror="alert(1)"> </textarea> No crew fixed the pump.', []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.on("request", lambda request: loaded.append(request.url))
        page.goto(ask.url)
        page.fill("textarea", text)
        page.fill("[name=token]", TOKEN)
        page.click("button")
        assert page.locator("tr").last.locator("td").all_inner_texts()[2::4] == ["the pump", "yes"]
        assert "the pump" in page.locator("mark.arg1").last.inner_text()
        assert (page.input_value("textarea"), page.locator("img").count()) == (text, 0)
    assert set(loaded) == {f"{ask.url}/", f"{ask.url}/page"}


def test_the_guide(capsys, monkeypatch):
    guide = (ROOT / "docs/server.md").read_text()
    code, printed = re.search(
        r"```python\n(.*?)```\n\n```text\n(.*?)```", guide, re.DOTALL
    ).groups()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with running() as (_, port):
        exec(code.replace("8000", str(port)), {})
    assert capsys.readouterr().out == printed
