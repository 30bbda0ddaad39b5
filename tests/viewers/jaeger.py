#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""usage: unshare -rn jaeger.py JAEGER FILE

Starts Jaeger, posts a Zipkin file to it, and prints each span that it then has: service, name,
start, duration, parent and annotations. Jaeger opens many ports, hence the network namespace.
"""
import json
import subprocess
import sys
import time
import urllib.request

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(attempt):
    for _ in range(600):
        try:
            if result := attempt():
                return result
        except urllib.error.HTTPError as error:
            if error.code != 404:
                sys.exit(f"Jaeger refuses it: {error.read().decode()}")
        except urllib.error.URLError:
            pass
        time.sleep(0.1)
    sys.exit("Jaeger does not have every span")


def post():
    return opener.open(urllib.request.Request("http://127.0.0.1:9411/api/v2/spans", body,
                                              {"Content-Type": "application/json"}))


def fetch():
    rows = []
    for trace_id in {span["traceId"] for span in sent}:
        (trace,) = json.load(opener.open(f"http://127.0.0.1:16686/api/traces/{trace_id}"))["data"]
        names = {span["spanID"]: span["operationName"] for span in trace["spans"]}
        rows += [(trace["processes"][span["processID"]]["serviceName"], span["operationName"],
                  span["startTime"], span["duration"],
                  ",".join(names.get(parent["spanID"], "?") for parent in span["references"]),
                  ",".join(field["value"] for log in span["logs"] for field in log["fields"]))
                 for span in trace["spans"]]
    return len(rows) == len(sent) and rows


with open(sys.argv[2], "rb") as file:
    body = file.read()
sent = json.loads(body)
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
with subprocess.Popen([sys.argv[1], "--collector.zipkin.host-port=127.0.0.1:9411"],
                      stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as jaeger:
    try:
        eventually(post)
        for row in sorted(eventually(fetch)):
            print(*row, sep="|")
    finally:
        jaeger.kill()
