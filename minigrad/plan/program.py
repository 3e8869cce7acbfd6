"""A graph compiled for one set of shapes and types, and the loop that runs it."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.executor import Executor, Feeds, Updates, updates_in
from minigrad.graph import Array, Node, Variable
from minigrad.interrupts import uninterrupted
from minigrad.plan import buffers
from minigrad.plan.backend import threads
from minigrad.plan.backend.kernels import ResultChanged
from minigrad.plan.backend.lower import ALONE, Lowered, lower
from minigrad.plan.backend.recorder import Call, block_of, offset_of
from minigrad.plan.backend.schedule import schedule
from minigrad.plan.backend.shards import split
from minigrad.plan.primitives import Opaque
from minigrad.plan.simplify import simplify
from minigrad.plan.specialise import specialise

MOST_STAGED = 2**15  # bytes

Job = Callable[[], object]


class Program:
    """The calls that compute `outputs`, bound to their buffers.

    `order` holds the nodes that are needed, and `inputs` an example of each value that `run`
    will be given. A program for a traced graph is also given its nodes as `call_ops_of` will be.
    """

    def __init__(
        self,
        order: list[Node],
        outputs: list[Node],
        inputs: Mapping[Node, Array],
        traced: Sequence[Node] = (),
    ) -> None:
        new, effects, commits = specialise(order, outputs, inputs)
        statistics = [node.inputs[1:] for node in commits]
        wanted = [*(new[node] for node in outputs), *(node for each in statistics for node in each)]
        roots, shard_of, self.lanes = split(simplify([*effects, *wanted]))
        lane_of = {node: shard % self.lanes for node, shard in shard_of.items()}
        self.phases = schedule(roots, shard_of)
        self.lowered = lower(self.phases, lane_of, roots[len(effects) :])
        self.opaque = {
            position: new[node].op
            for position, node in enumerate(traced)
            if isinstance(new[node].op, Opaque)
        }
        self.is_new = self.is_steady = True
        self.learners: list[int] = []  # in training, the input that each gradient belongs to

        # Inputs stay where their owners keep them, so they get no buffer.
        homes = [self.lowered.inputs.get(new.get(node, node)) for node in inputs]
        self.input_blocks = [None if home is None else id(block_of(home)) for home in homes]
        self.bound: list[Array | None] = [None] * len(homes)
        self.make_sites(self.lowered)
        self.place(self.lowered)
        # Copying a small batch takes less time than pointing every call that reads it elsewhere.
        self.staged = {
            block: np.empty(value.shape, value.dtype)
            for (node, value), block in zip(inputs.items(), self.input_blocks, strict=True)
            if isinstance(node, Variable) and block is not None and value.nbytes <= MOST_STAGED
        }
        self.memory.update(self.staged.items())
        self.link()
        results = iter([moved(x, self.memory[id(block_of(x))]) for x in self.lowered.results])
        self.results = [next(results) for _ in outputs]
        self.commits = [
            (node.op.update, [next(results) for _ in node.inputs[1:]]) for node in commits
        ]

    def make_sites(self, lowered: Lowered) -> None:
        """Sort the calls into a list of jobs for each lane of each phase."""
        lists: dict[int, dict[int, list[Job]]] = {}
        self.sites: list[list[Site]] = []
        for step in lowered.steps:
            jobs = lists.setdefault(step.phase, {}).setdefault(step.lane, [])
            self.sites.append([Site(call, jobs, lowered.blocks) for call in step.calls])
        self.jobs = [
            [functools.partial(threads.in_turn, jobs) for jobs in lanes.values()]
            for lanes in lists.values()
        ]

    def place(self, lowered: Lowered) -> None:
        """Give each placeholder its memory. Lanes run at the same time, so they share none."""
        own = lowered.blocks.keys() - set(self.input_blocks)
        touched = [[b for site in sites for b in site.blocks if b in own] for sites in self.sites]
        self.spans = buffers.lifetimes([*touched, [id(block_of(x)) for x in lowered.results]])
        self.sizes: dict[Hashable, int] = {block: lowered.blocks[block].nbytes for block in own}
        self.memory: dict[Hashable, Array] = {}
        self.buffer_of: dict[Hashable, tuple[int, int]] = {}
        self.nbytes = 0
        for lane in range(ALONE, self.lanes):
            spans = {
                b: span for b, span in self.spans.items() if lowered.steps[span[0]].lane == lane
            }
            numbers, capacities = buffers.assign(spans, self.sizes)
            memory = buffers.allocate(capacities)
            self.memory |= {block: memory[number] for block, number in numbers.items()}
            self.buffer_of |= {block: (lane, number) for block, number in numbers.items()}
            self.nbytes += sum(capacities)

    def link(self) -> None:
        """Note which calls read each input, and point all the others at their memory for good."""
        self.readers: dict[int | None, list[Site]] = {block: [] for block in self.input_blocks}
        for site in itertools.chain.from_iterable(self.sites):
            inputs = (self.readers.keys() & site.blocks) - self.staged.keys()
            for block in inputs:
                self.readers[block].append(site)
            if not inputs:
                site.bind(self.memory)

    def bind(self, values: Sequence[Array]) -> None:
        """Point the calls at these arrays. Usually only the data has changed since the last run."""
        if all(map(operator.is_, values, self.bound)):
            return
        stale: list[Site] = []
        fresh = list(self.bound)
        for position, (value, block) in enumerate(zip(values, self.input_blocks, strict=True)):
            if value is not fresh[position] and block is not None:
                if block in self.staged:
                    np.copyto(self.memory[block], value)
                    continue
                packed = self.memory[block] = np.asarray(value, order="C")
                fresh[position] = value if packed is value else None
                self.bound[position] = None  # until every call has been moved
                stale += self.readers[block]
        for site in stale:
            site.bind(self.memory)
        self.bound = fresh

    def call_ops_of(self, traced: Sequence[Node]) -> None:
        """Call the opaque ops of a newly traced graph of the same structure from now on."""
        for position, opaque in self.opaque.items():
            opaque.op = traced[position].op

    def run(self, values: Sequence[Array]) -> list[Array]:
        """Compute the outputs, and return the plan's own buffers, which the next run reuses."""
        self.bind(values)
        if self.lanes == 1:
            for jobs in self.jobs:
                jobs[0]()
        else:
            with uninterrupted(), threads.side_by_side() as do:
                for jobs in self.jobs:
                    do(jobs)
        return self.results

    def updates(self) -> Updates:
        """Return the last run's updates, such as batch-norm statistics."""
        return [(update, [x.copy() for x in values]) for update, values in self.commits]

    def results_or_plain(
        self, values: Sequence[Array], outputs: list[Node], feeds: Feeds
    ) -> tuple[list[Array], Updates]:
        """Return copies of the outputs, and the run's updates.

        A graph whose shapes turn out to depend on its values goes to the plain executor.
        """
        if self.is_steady:
            try:
                return [x.copy() for x in self.run(values)], self.updates()
            except ResultChanged:
                self.is_steady = False
        found = Executor(outputs).values(feeds)
        return [np.array(found[node], order="C") for node in outputs], updates_in(found)


class Site:
    """The place of one call in a lane's list of jobs."""

    def __init__(self, call: Call, jobs: list[Job], blocks: Mapping[int, Array]) -> None:
        self.call, self.jobs, self.position = call, jobs, len(jobs)
        jobs.append(self.job)
        self.views = [
            (key, block, offset_of(x), x)
            for key, x in [*enumerate(call.args), *call.kwargs.items()]
            if isinstance(x, np.ndarray) and (block := id(block_of(x))) in blocks
        ]
        self.blocks = [block for _, block, _, _ in self.views]

    def job(self) -> None:
        """Make the call."""
        self.jobs[self.position]()

    def bind(self, memory: Mapping[Hashable, Array]) -> None:
        """Move the call's placeholders to their real memory."""
        args, kwargs = list(self.call.args), dict(self.call.kwargs)
        for key, block, offset, x in self.views:
            holder: Any = args if isinstance(key, int) else kwargs
            holder[key] = np.ndarray(x.shape, x.dtype, memory[block], offset, x.strides)
        self.jobs[self.position] = functools.partial(self.call.function, *args, **kwargs)


def moved(x: Array, memory: Array) -> Array:
    """Return the same view as the placeholder `x`, of real memory."""
    return np.ndarray(x.shape, x.dtype, memory, offset_of(x), x.strides)
