# SPDX-License-Identifier: GPL-2.0-or-later
"""A stand-in for a profile server. It is neither Pyroscope nor Parca, but has their stated rules.

Usage: ingest_server.py FOLDER. The port goes to FOLDER/port, and a line for each profile that was
taken to FOLDER/taken. While FOLDER/status exists, every answer is the number in it.
"""
import gzip
import http.server
import pathlib
import re
import sys
import time
import urllib.parse

MAX_SAMPLES = 16000
MAX_BYTES = 4 << 20
BURST_BYTES = 2 << 20
MAX_AGE = 3600
TYPE, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING = 1, 2, 3, 4, 5, 6
folder = pathlib.Path(sys.argv[1])


def number(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data):
    """The values of a protocol buffer, by field."""
    found, at = {}, 0
    while at < len(data):
        key, at = number(data, at)
        value, at = number(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


def numbers(values):
    """A repeated number may be packed."""
    for value in values:
        at = 0
        while isinstance(value, bytes) and at < len(value):
            item, at = number(value, at)
            yield item
        if isinstance(value, int):
            yield value


def check(query, body):
    data = gzip.decompress(body)
    profile = fields(data)
    samples = [fields(sample) for sample in profile[SAMPLE]]
    assert len(data) <= MAX_BYTES and len(samples) <= MAX_SAMPLES, "too large"
    assert query["format"] == ["pprof"] and int(query["from"][0]) < int(query["until"][0])
    assert re.fullmatch(r"[\w.-]+\{(\w+=[\w.-]*,?)+\}", query["name"][0]), "bad name"
    assert time.time() - int(query["until"][0]) <= MAX_AGE, "too old"
    names = [profile[STRING][fields(item)[1][0]].decode() for item in profile[TYPE]]
    assert all(re.fullmatch(r"\w+", name, re.ASCII) for name in names), "bad type"
    for kind in MAPPING, LOCATION, FUNCTION:
        ids = [fields(item)[1][0] for item in profile[kind]]
        assert ids == list(range(1, len(ids) + 1)), "IDs have gaps"
    assert all(0 < id <= len(profile[LOCATION]) for sample in samples for id in numbers(sample[1]))
    return f"{query['name'][0]} {sum(next(numbers(sample[2])) for sample in samples)}\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        address = urllib.parse.urlparse(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = 200 if address.path == "/ingest" else 404
        if (folder / "status").exists():
            status = int((folder / "status").read_text())
        if status == 200 and len(gzip.decompress(body)) > BURST_BYTES:
            status = 429
        try:
            line = check(urllib.parse.parse_qs(address.query), body) if status == 200 else ""
        except (AssertionError, KeyError) as fault:
            status, line = 422, f"refused: {fault!r}\n"
        with open(folder / "taken", "a") as taken:
            taken.write(line)
        self.send_response(status)
        self.end_headers()


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
(folder / "port").write_text(str(server.server_port))
server.serve_forever()
