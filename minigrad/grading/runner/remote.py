"""Judging an answer from outside its process, so that it can't forge the verdict.

The check runs in a worker, on a stand-in that sends each call down a pipe as plain data.
"""

from __future__ import annotations

import builtins
import json
import os
from dataclasses import replace
from typing import Any

import numpy as np

from minigrad.course import cells
from minigrad.course.attempt import attempt, isolated
from minigrad.course.exercises import Exercise
from minigrad.course.stages.process import StudentProcess
from minigrad.grading.assignment import Check, from_source
from minigrad.grading.runner.plain_data import decode, encode
from minigrad.grading.runner.rules import Rules
from minigrad.grading.sandbox import processes
from minigrad.grading.sandbox.launcher import Launcher
from minigrad.grading.submissions.answers import split
from minigrad.replaceable import Function

SERVE = f"from {__name__} import serve; serve()"


def passed_remotely(exercise: Exercise, checks: list[Check], copy: str, rules: Rules) -> list[bool]:
    """Tell which of some checks an answer passes."""
    setting = {"source": rules.public_source, "id": exercise.id}
    patience, seed = rules.limits.wall_seconds, rules.seed_for(exercise.id)

    def stand_in(*args: Any) -> Any:
        reply = process.exchange({"args": encode(args, exact=True)}, patience)
        return result_of(json.loads(reply or b""), args)

    def passes(check: Check) -> bool:
        process.exchange({"copy": copy}, patience)
        return attempt(replace(exercise, check=check), stand_in, seed).status == "passed"

    with (
        Launcher(rules.limits, rules.confined, numpy_only=False) as launch,
        StudentProcess(setting, lambda _: launch(SERVE), patience) as process,
    ):
        return [passes(check) for check in checks]


def result_of(reply: dict[str, Any], args: tuple[Any, ...]) -> Any:
    """Do here what a call did there: raise its error, or change its arguments and return."""
    if "error" in reply:
        kind = vars(builtins)[reply["error"]]
        raise kind if issubclass(kind, Exception) else TypeError
    for mine, theirs in zip(args, decode(reply["args"] or ["list", []]), strict=False):
        if isinstance(mine, list | np.ndarray):
            mine[:] = theirs
        elif isinstance(mine, dict | set):
            mine.clear()
            mine.update(theirs)
    return decode(reply["result"])


def serve() -> None:
    """Be the answer's process. A request is an answer to load afresh, or arguments for it."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="ascii")
    processes.silence()
    setting = json.loads(requests.readline())
    exercise = from_source(setting["source"]).find(setting["id"])
    print("ready", file=replies, flush=True)
    with isolated(exercise, 0):
        for request in map(json.loads, requests):
            reply = {}
            try:
                if "copy" in request:
                    first_cell, cell = split(request["copy"])
                    answer = cells.load(cells.standalone(cell, exercise, first_cell), exercise.id)
                else:
                    reply = call(answer, request["args"])
            except Exception as error:
                kinds = (each for each in type(error).__mro__ if each.__module__ == "builtins")
                reply = {"error": next(kinds).__name__}
            print(json.dumps(reply), file=replies, flush=True)


def call(answer: Function, given: Any) -> dict[str, Any]:
    """Call an answer. Return its result, and its arguments too if it changed them."""
    args = decode(given)
    result, after = encode(answer(*args)), encode(args)
    return {"result": result, "args": after if json.dumps(after) != json.dumps(given) else None}
