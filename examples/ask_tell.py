#!/usr/bin/env python3
"""Ask and tell with only the standard library. It tunes zlib's speed on this machine; put your kernel in `measure`.

usage: ask_tell.py [SERVER]     with any access token in TILEWRIGHT_TOKEN
"""
import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid
import zlib
from typing import Any

SERVER = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8750"
WORKLOAD = {
    "name": "zlib",
    "space": {
        "parameters": {"level": [1, 3, 6, 9], "chunk_bytes": [16, 64, 256, 1024, 4096, 16384]},
        "constraints": ["level < 9 or chunk_bytes >= 256"],
    },
}
DATA = b"".join(b"%d," % (i * i) for i in range(10_000))


def measure(config: dict[str, int]) -> float:
    """One time in microseconds."""
    step = config["chunk_bytes"]
    start = time.perf_counter()
    compressor = zlib.compressobj(config["level"])
    for offset in range(0, len(DATA), step):
        compressor.compress(DATA[offset:offset + step])
    compressor.flush()
    return (time.perf_counter() - start) * 1e6


def call(path: str, body: object = None) -> Any:
    """A GET, or with a body a POST. Every call made here is safe to repeat, so it retries while the server is away."""
    headers = {"Content-Type": "application/json"}
    if os.environ.get("TILEWRIGHT_TOKEN"):
        headers["Authorization"] = "Bearer " + os.environ["TILEWRIGHT_TOKEN"]
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"{SERVER.rstrip('/')}/api/v1{path}", data, headers)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # The token is not for a web proxy.
    for pause in (1, 2, 4, 8, None):
        try:
            with opener.open(request, timeout=60) as reply:
                return json.load(reply)
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code not in (502, 503, 504):
                sys.exit(f"{path}: {error.read().decode()}")
            if pause is None:
                sys.exit(f"cannot reach {SERVER}: {error}")
            time.sleep(pause)


def main() -> None:
    platform = call("/platforms", {"name": "cpu-python"})["name"]
    study = "/studies/" + call("/studies", {"workload": WORKLOAD, "platform": platform, "budget": 12})["id"]
    while not (reply := call(study + "/ask", {"key": uuid.uuid4().hex}))["done"]:
        time.sleep(reply.get("retry_after_s", 0))
        for trial in reply["trials"]:
            try:
                outcome: dict[str, object] = {"samples_us": [measure(trial["config"]) for _ in range(3)]}
            except zlib.error:
                outcome = {"status": "runtime_error"}
            call("/results", {"trial": trial["id"], **outcome})
    best = call(study)["best"]
    print(f"fastest: {best['config']} at {best['measured']['median_us']:.1f} us" if best else "every trial failed")


if __name__ == "__main__":
    main()
