"""Runs the script as a patch would leave it, while its files stay as they are."""
from __future__ import annotations

import importlib.machinery
import linecache
import os
import sys
import tokenize
from types import CodeType
from typing import Any, Callable

from . import job
from .imports import around


def lines_of(path: str) -> list[str] | None:
    replacement = job.SOURCES.get(job.name_of(path))
    if replacement is None:
        return None
    with tokenize.open(replacement) as file:
        return file.readlines()


def code_of(path: str) -> CodeType | None:
    lines = lines_of(path)
    return None if lines is None else compile("".join(lines), path, "exec", dont_inherit=True)


def run_main(event: str, arguments: tuple[Any, ...]) -> None:
    """No loader reads the main script, but the interpreter says when it is about to."""
    if event == "cpython.run_file" and (code := code_of(arguments[0])):
        namespace = vars(sys.modules["__main__"])
        namespace["__file__"] = arguments[0]
        exec(code, namespace)
        sys.exit()


def install() -> None:
    if not job.SOURCES:
        return

    @around(importlib.machinery.SourceFileLoader, "get_code")
    def get_code(original: Callable[..., CodeType], loader: Any, name: str) -> CodeType:
        return code_of(loader.get_filename(name)) or original(loader, name)

    @around(linecache, "getlines")  # PyPTO reads kernels through it.
    def getlines(original: Callable[..., list[str]], path: str, *rest: Any) -> list[str]:
        return lines_of(path) or original(path, *rest)

    sys.addaudithook(run_main)
    # Rewriting assertions, pytest would read test files itself.
    os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "") + " --assert=plain"
