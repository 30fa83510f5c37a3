"""CSV and JSON readers, without a model."""

import bz2
import csv
import io
import json
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srlfast import SrlfastError
from srlfast.jobs import json_records, readers, tables
from srlfast.jobs.inputs import read_file
from srlfast.jobs.records import Record, Reject, Source

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """A record's text, or a reject's fault."""
    folder = tmp_path_factory.mktemp("files")

    def run(name, data, whole=False):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        items = [item for item, _ in read_file(str(folder / name), Source())]
        return (
            items
            if whole
            else [
                i.text if isinstance(i, Record) else i.fault().removeprefix(f"{folder}/")
                for i in items
            ]
        )

    return run


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", 'Customer comments, March 2024\nid,text\n1,"Go, Mia."\n2,Stop.'),
        ("a.csv", 'Exported,2024-03-01\nid,text\n1,"Go, Mia."\n2,Stop.'),
        ("a.csv", 'Notes,,\n,,\nid,text,n\n1,"Go, Mia.",\n2,Stop.'),
        ("a.csv", '"Row\nnumber",text\n1,"Go, Mia."\n2,Stop.'),
        ("a.csv", 'text\nGo, Mia.\n"Stop."'),
        ("a.csv", 'id,text\n1,"Go, Mia.",\n2,Stop.,'),
        ("a.csv", '\ufefftext\n"Go, Mia."\n\ufefftext\nStop.'),
        ("a.csv", '\ufeffid,text\n1,"Go, Mia."\n\ufeff"Text","ID"\nStop.,2'),
        ("a.csv", 'Out,2024-03-01\nid,text\n1,"Go, Mia." \nOut,2024-03-02\nid,text\n2,Stop.'),
        ("a.json", '{"id": 1,\n "text": "Go, Mia."}{"text": "Stop."}'),
        ("UP.TSV", "a, b\ttext\n1\tGo, Mia.\n2\tStop."),
        ("a.json", '[\n {"text": "Go, Mia."},\n "Stop."\n]\n'),
        ("a.jsonl", '[\n{"text": "Go, Mia."},\n{"text": "Stop."}]'),
        ("a.json", '{\n "text": "Go, Mia."\n}\n{\n "text": "Stop."\n}'),
        ("a.json.xz", lzma.compress('[{"text": "Go, Mia."}, {"text": "Stop."}]'.encode("utf-16"))),
        ("a.csv.bz2", bz2.compress(b"text\nGo, Mia.\nStop.")),
    ],
    ids=range(16),
)
def test_read_as_meant(read, name, data):
    assert read(name, data) == ["Go, Mia.", "Stop."]


@pytest.mark.parametrize(
    ("name", "data", "fault"),
    [
        ("a.csv", "id,text,note\n1,Mia fixed it, then left.,", "a.csv:2: 4 cells under 3"),
        ("a.csv", "id,text,\n1,Mia fixed it, then left.", "a.csv:2: 3 cells under 2"),
        (
            "a.csv",
            "id,type,body\n1,photo,\n2,text,Mia left.",
            'no column "text" among id, type, body',
        ),
        ("a.csv", "who,type,body\nAda,text,Mia left.", 'no column "text" among who, type, body'),
        ("a.csv", ",type,2023\n0,text,Mia left.", 'no column "text" among , type, 2023'),
        ("a.csv", "id, type, body\nA,text,Mia left.", "among id, type, body"),
        ("a.csv", "id,,type,body,note\nA,,text,Mia left.", "among id, , type"),
        ("a.csv", '"text"\n"1","Mia left."', "a.csv:2: not valid CSV"),
        ("a.csv", "text,Text\na,b", 'two columns are "text"'),
        ("a.json", '[\n{"text": "a"\n,]', "a.json:3: not valid JSON"),
        ("a.json", "[" * 100_000, "limit of 100 levels"),
        ("a.jsonl", '{"text": "a", "id": ' + "[" * 200 + "]" * 200 + "}", "limit of 100 levels"),
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        ("a.docx", b"PK\x03\x04\x14\x00", "a zip archive, as .docx"),
        ("a.txt.bz2", bz2.compress(b"Go. " * 99)[:-9], "cut short"),
    ],
    ids=range(15),
)
def test_refused_with_the_cause(read, name, data, fault):
    (found,) = read(name, data)
    assert fault in found


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
def test_an_endless_record_is_refused_by_its_limit(read, monkeypatch, name):
    for module in readers, tables, json_records:
        monkeypatch.setattr(module, "MAX_RECORD", 1000)
    start = {"a.csv": "text\n", "a.jsonl": '{"text": "', "a.json": '["'}[name]
    assert "past the limit" in read(name, start + "a" * 500_000 + '"')[0]


def test_an_id_that_json_cannot_hold(read):
    assert read("a.jsonl", '{"id": [1e999, NaN], "text": ""}', True)[0].id == ["inf", None]


@pytest.mark.parametrize("row", ['1,a","b\n', '1,"a\n', '"\n', '1,"a" b\n'])
def test_stray_quotes_have_each_line_read_at_most_three_times(read, monkeypatch, row):
    counts, read_row = [], tables._read_row

    def counting(*arguments):
        taken, cells = read_row(*arguments)
        counts.append(len(taken))
        return taken, cells

    monkeypatch.setattr(tables, "_read_row", counting)
    read("a.csv", "id,text\n" + row * 2000)
    assert 2000 <= sum(counts) <= 3 * (2000 + 4 * 30)


CELLS = st.text(" ,;\"'\n\t|é=a1", max_size=8).map("x{}".format)


@seeded
@given(
    st.lists(st.tuples(CELLS, CELLS)),
    st.sampled_from(",;|"),
    st.sampled_from([0, 1]),
    st.booleans(),
)
def test_what_the_csv_module_writes_is_read_back(read, rows, delimiter, quoting, as_json):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *rows])
    array = json.dumps([{"id": i, "text": t} for i, t in rows], indent=quoting or None)
    found = read("a.json", array, True) if as_json else read("a.csv", buffer.getvalue(), True)
    assert found == [Record(*row) for row in rows]


def test_an_array_is_read_across_blocks(read, monkeypatch):
    monkeypatch.setattr(json_records, "_BLOCK", 3)
    rows = [{"id": 10**n, "text": "é\n" * n, "b": [True, None]} for n in range(20)]
    assert read("a.json", json.dumps(rows, indent=1)) == [row["text"] for row in rows]


PIECES = [
    b"text",
    b"id",
    *(bytes([byte]) for byte in b'",;\t\n\r[]{}: 1\x00\xff'),
    b"\xff\xfe",
    b"\x1f\x8b",
]


@seeded
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join),
    st.sampled_from(["csv", "tsv", "json", "jsonl"]),
)
def test_any_bytes_give_records_or_rejects(read, data, ending):
    for item in read(f"a.{ending}", data, True):
        assert isinstance(item, Record | Reject)
        assert isinstance(item, Record) or isinstance(item.error(), SrlfastError)
