"""Reads PyPTO's own figures for the launch that has just ended."""
from __future__ import annotations

import json
import re
import statistics
from pathlib import Path
from typing import Any

from pypto import pypto_impl

from . import job

# The clock by which PyPTO turns its simulator's cycles into time.
CYCLES_PER_US = 1800

samples_us: dict[object, list[float]] = {}


def simulated() -> tuple[float, list[list[Any]]]:
    folder = Path(pypto_impl.LogTopFolder(), "CostModelSimulationOutput")
    cycles = re.findall(r"Total Cycles\.*: *(\d+)", (folder / "_simulate.stat.report.txt").read_text())
    tasks = [[f"{core['coreType'][:3]}_{core['blockIdx']}", task["execStart"] / CYCLES_PER_US,
              (task["execEnd"] - task["execStart"]) / CYCLES_PER_US]
             for core in json.loads((folder / "_simulate.swim.json").read_text()) or [] for task in core["tasks"]]
    return int(cycles[0]) / CYCLES_PER_US, tasks


def profiled() -> tuple[float, list[list[Any]]]:
    """From the first task to the last, which PyPTO prints as "AICore End-to-End Time"."""
    trace = Path(pypto_impl.LogTopFolder(), "merged_swimlane.json")
    events = json.loads(trace.read_text(encoding="utf-8"))["traceEvents"]
    trace.unlink()
    lanes = {event["tid"]: event["args"]["name"] for event in events if event.get("name") == "thread_name"}
    tasks = [[lanes[event["tid"]], event["ts"], event["dur"]] for event in events
             if event.get("ph") == "X" and lanes.get(event["tid"], "").startswith(("AIC_", "AIV_"))]
    return max(start + length for _, start, length in tasks) - min(start for _, start, _ in tasks), tasks


def report(launch: object) -> None:
    """The program's time is the sum of its distinct launches' medians. Each record says by how much that moves."""
    try:
        time_us, tasks = simulated() if job.MODE == "simulate" else profiled()
    except (OSError, LookupError, ValueError) as error:
        job.report("untimed", f"{type(error).__name__}: {error}")
        return
    earlier = samples_us.setdefault(launch, [])
    added_us = statistics.median([*earlier, time_us]) - statistics.median(earlier or [0])
    job.report("time", {"added_us": added_us, "tasks": None if earlier else tasks})
    earlier.append(time_us)
