"""Measures a call for each kind of answer that old services give, beside nginx proxying the same bytes.

Each row has a sidecar of its own for each size, whose answer is checked before it is timed. Expression workers count
towards its CPU. A row that makes two requests is still compared with one. Needs nginx and wrk.
"""

import argparse
import gzip
import json
import math
import re
import statistics
import sys
import time
from dataclasses import dataclass, field, replace
from typing import Any

from load import saturate
from rig import Ask, Json, Rig, Server, fetch, get, rpc

# The calls in flight at a round's end cost CPU and are not counted, so a slow row gets a longer round.
MIN_CALLS, MAX_SECONDS = 500, 10

# nginx refuses a POST to a file, which is how SOAP asks.
UPSTREAM = """types { text/xml xml soap wsdl; text/csv csv; text/html html; } error_page 405 =200 $uri;
  location ~ gz$ { add_header Content-Encoding gzip; }"""

ENVELOPE = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>\
<ordersResponse xmlns="urn:shop">{}</ordersResponse></s:Body></s:Envelope>"""
WSDL = """<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:shop="urn:shop" targetNamespace="urn:shop">
  <types><x:schema targetNamespace="urn:shop" elementFormDefault="qualified">
    <x:element name="orders"><x:complexType/></x:element>
    <x:element name="ordersResponse"><x:complexType><x:sequence>
      <x:element name="order" minOccurs="0" maxOccurs="unbounded"><x:complexType><x:sequence>
        <x:element name="id" type="x:string"/>
        <x:element name="owner" type="x:string"/>
        <x:element name="placed" type="x:date"/>
        <x:element name="total" type="x:decimal"/>
        <x:element name="iban" type="x:string"/>
      </x:sequence></x:complexType></x:element>
    </x:sequence></x:complexType></x:element>
  </x:schema></types>
  <message name="in"><part name="body" element="shop:orders"/></message>
  <message name="out"><part name="body" element="shop:ordersResponse"/></message>
  <portType name="Shop">
    <operation name="orders"><input message="shop:in"/><output message="shop:out"/></operation>
  </portType>
  <binding name="Shop" type="shop:Shop">
    <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="orders">
      <soap:operation soapAction="orders"/>
      <input><soap:body use="literal"/></input><output><soap:body use="literal"/></output>
    </operation>
  </binding>
  <service name="Shop"><port name="Shop" binding="shop:Shop"><soap:address location="{}"/></port></service>
</definitions>"""

SUM = "group_by(.owner) | map({owner: .[0].owner, total: map(.total) | add})"
NEWEST = "sort_by(.placed) | reverse | .[:10] | map({id, total})"


@dataclass
class Row:
    file: str
    """What the upstream answers with, and nginx proxies."""
    expected: Any
    """The result: its text, or else its JSON."""
    spec: Json
    call: Json = field(default_factory=lambda: {"name": "orders"})


def orders(count: int) -> list[Json]:
    return [
        {
            "id": f"O{n:06}",
            "owner": f"user{n % 17}",
            "placed": f"2026-{n % 12 + 1:02}-{n % 28 + 1:02}",
            "total": n * 37 % 1000 + 0.5,
            "iban": f"XX{n:018}",
        }
        for n in range(count)
    ]


def not_ascii(records: list[Json]) -> list[Json]:
    return [record | {"owner": "Müller 東京"} for record in records]


def bodies(records: list[Json]) -> dict[str, str | bytes]:
    """The same records in each format, by file name."""
    compact = json.dumps(records, separators=(",", ":"))
    elements = ("".join(f"<{name}>{value}</{name}>" for name, value in record.items()) for record in records)
    xml = "".join(f"<order>{content}</order>" for content in elements)
    cells = ("".join(f'<td><a href="/o">{value}</a></td>' for value in record.values()) for record in records)
    html = "".join(f"<tr>{content}</tr>" for content in cells)
    lines = [list(records[0]), *(list(record.values()) for record in records)]
    return {
        "orders.json": compact,
        "orders.gz": gzip.compress(compact.encode()),
        "indented.json": json.dumps(not_ascii(records), indent=2, ensure_ascii=False).encode(),
        "orders.xml": f"<orders>{xml}</orders>",
        "orders.soap": ENVELOPE.format(xml),
        "orders.csv": "\n".join(",".join(map(str, line)) for line in lines),
        "orders.html": f"<html><body><table>{html}</table></body></html>",
    }


def rows(rig: Rig, size: int) -> dict[str, Row]:
    """Puts `size` records on the upstream, and gives the rows that ask for them."""
    records = orders(size)
    for name, body in bodies(records).items():
        rig.write(f"{size}/{name}", body)
    rig.write(f"{size}/shop.wsdl", WSDL.format(f"{rig.url}/{size}/orders.soap"))
    rig.write(f"{size}/index.json", json.dumps({"latest": "orders.json"}))
    rig.write("session.json", json.dumps({"token": "session-0123456789abcdef"}))

    def tool(file: str, expected: Any, spec: Json | None = None, **response: str) -> Row:
        tools = [{"name": "orders", "request": {"path": f"/{size}/{file}"}, "response": response}]
        return Row(file, expected, {"tools": tools} | (spec or {}))

    def query(file: str, expected: Any, jq: str) -> Row:
        return replace(tool(file, expected, {"query": True}), call={"name": "run_query", "arguments": {"jq": jq}})

    def brief(some: list[Json]) -> list[Json]:
        return [{"id": record["id"], "total": record["total"]} for record in some]

    texts = [{name: str(value) for name, value in record.items()} for record in records]
    owners = sorted({record["owner"] for record in records})
    sums = [{"owner": owner, "total": sum(it["total"] for it in records if it["owner"] == owner)} for owner in owners]
    newest = brief(sorted(records, key=lambda record: record["placed"])[::-1][:10])
    masked = [record | {"iban": "[masked]"} for record in records]
    page = "\n".join(" | ".join(f"[{text}](/o)" for text in record.values()) for record in texts)
    links = [text for record in texts for text in record.values()]
    last = {"count": size, "last": records[-1]["id"]}

    clients = [{"name": "bench", "apiKeyRef": {"name": "keys", "key": "bench"}, "tools": ["*"]}]
    mask = {"access": {"clients": clients, "rules": [{"mask": ["iban"]}]}}
    wsdl = {"path": f"/{size}/shop.wsdl", "include": [{"operationIds": ["orders"]}]}
    soap = {"tools": [], "wsdl": wsdl | {"overrides": {"orders": {"effect": "read"}}}}
    latest = {"name": "file", "value": "$steps.index.latest"}
    steps = [
        {"name": "index", "request": {"path": f"/{size}/index.json"}},
        {"name": "orders", "request": {"path": f"/{size}/{{file}}"}, "arguments": [latest]},
    ]
    login = {
        "steps": [{"name": "session", "request": {"path": "/session.json"}}],
        "headers": {"Authorization": '"Token " + $steps.session.token'},
    }
    behind_login = {"upstream": {"url": rig.url, "auth": {"login": login}}}
    # XML and CSV have no numbers.
    sum_of_text = '[records("orders"; {}) | {owner, total: (.total | tonumber)}] | ' + SUM

    return {
        "JSON": tool("orders.json", records),
        "JSON, indented, not ASCII": tool("indented.json", not_ascii(records)),
        "JSON, gzip": tool("orders.gz", records),
        "JSON, masked": tool("orders.json", masked, mask),
        "JSON, a sum by group": tool("orders.json", sums, transform=SUM),
        "JSON, the ten newest": tool("orders.json", newest, transform=NEWEST),
        "JSON, in two steps": Row("orders.json", records, {"tools": [{"name": "orders", "steps": steps}]}),
        "JSON, behind a login": tool("orders.json", records, behind_login),
        "XML": tool("orders.xml", {"orders": {"order": texts}}),
        "XML, two fields": tool("orders.xml", brief(texts), transform=".orders.order | toarray | map({id, total})"),
        "SOAP, from a WSDL": Row("orders.soap", {"order": records}, soap),
        "CSV": tool("orders.csv", texts),
        "HTML as text": tool("orders.html", page, format="html"),
        "HTML, css()": tool("orders.html", links, transform='css("td a") | map(.text)'),
        "Query, one call": query("orders.json", last, 'call("orders"; {}) | {count: length, last: .[-1].id}'),
        "Query, a sum by group of JSON": query("orders.json", sums, '[records("orders"; {})] | ' + SUM),
        "Query, a sum by group of CSV": query("orders.csv", sums, sum_of_text),
        "Query, a sum by group of XML": query("orders.xml", sums, sum_of_text),
    }


def start(rig: Rig, name: str, row: Row) -> tuple[Server, Ask]:
    """A sidecar that has given the row's result, and the request for that."""
    # Under load, replies are only searched for the result's last word.
    ask = rpc("tools/call", row.call, re.findall(r"[A-Za-z]\w+", json.dumps(row.expected))[-1])
    server = rig.outrigger(**row.spec)
    result = json.loads(fetch(server.port, ask))["result"]
    text = result["content"][0]["text"]
    if result.get("isError") or (text if isinstance(row.expected, str) else json.loads(text)) != row.expected:
        sys.exit(f"{name}: the result is wrong: {text[:300]}")
    return server, ask


def cpu_micros(rig: Rig, server: Server, ask: Ask, min_seconds: int) -> float:
    """The server's CPU per call, over one round."""
    began = time.monotonic()
    fetch(server.port, ask)
    needed = math.ceil((time.monotonic() - began) * MIN_CALLS)
    return saturate(rig, server, ask, max(min_seconds, min(needed, MAX_SECONDS)))[1]


def measure(rig: Rig, size: int, options: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """For each row, the sidecar's CPU per call and nginx's. They take turns, so that a noisy moment hits them all."""
    chosen = {name: row for name, row in rows(rig, size).items() if re.search(options.rows, name)}
    nginx = rig.nginx()
    fetch(nginx.port, get(10))
    targets = {}
    for name, row in chosen.items():
        targets[row.file] = nginx, Ask(f"/{size}/{row.file}", "")
        targets[name] = start(rig, name, row)
    rounds = [
        {name: cpu_micros(rig, *target, options.seconds) for name, target in targets.items()}
        for _ in range(options.rounds)
    ]
    micros = {name: statistics.median(one[name] for one in rounds) for name in targets}
    return {name: (micros[name], micros[row.file]) for name, row in chosen.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outrigger", help="the binary to measure")
    parser.add_argument("--rows", default="", help="only the rows whose name matches this pattern")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 1000], help="how many records an answer has")
    parser.add_argument("--seconds", type=int, default=1, help="the least length of one round")
    parser.add_argument("--rounds", type=int, default=3, help="how many rounds to take the median of")
    options = parser.parse_args()
    if min(options.sizes) < 2:
        parser.error("a size must be at least 2, since XML has no list of one")
    columns = []
    for size in options.sizes:
        with Rig(options.outrigger, UPSTREAM) as rig:
            columns.append(measure(rig, size, options))
    if not columns[0]:
        parser.error(f"no row matches {options.rows!r}")
    print("| |" + "".join(f" {size:,} records, µs | Times nginx |" for size in options.sizes))
    print("|---|" + "--:|--:|" * len(columns))
    for name in columns[0]:
        figures = (column[name] for column in columns)
        print(f"| {name} |" + "".join(f" {ours:,.1f} | {ours / floor:,.1f} |" for ours, floor in figures))


if __name__ == "__main__":
    main()
