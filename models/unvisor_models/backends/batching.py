"""Lets each stream's logic read as straight-line code, while its work is batched with everyone else's."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from unvisor_models.backends.runner import Runner
from unvisor_models.backends.steps import Plan, Step

Result = TypeVar("Result")
# Yields a network's name and one input, and is sent that input's output.
Steps = Generator[tuple[str, np.ndarray], np.ndarray, Result]


def run_together(runner: Runner, jobs: Iterable[Steps[None]]) -> None:
    """Runs all jobs to their end. Every network that is waited for runs in one call, which is one trip to a GPU."""
    answered: Iterable[tuple[Steps[None], Any]] = ((job, None) for job in jobs)
    while True:
        callers: dict[str, list[Steps[None]]] = {}
        batches: dict[str, list[np.ndarray]] = {}
        for job, output in answered:
            try:
                network, row = job.send(output)
            except StopIteration:
                continue
            callers.setdefault(network, []).append(job)
            batches.setdefault(network, []).append(row)
        if not batches:
            return
        outputs = runner.run_all(batches)
        answered = [pair for network, each in callers.items() for pair in zip(each, outputs[network], strict=True)]


def draw_together(runner: Runner, frames: Sequence[Sequence[tuple[Step, Plan]]]) -> list[np.ndarray]:
    """Runs the steps of all frames in one trip. Gives what the last step of each does."""
    plans: dict[Step, list[Plan]] = {}
    for steps in frames:
        for step, plan in steps:
            plans.setdefault(step, []).append(plan)
    results = {step: iter(rows) for step, rows in runner.draw(plans).items()} if plans else {}
    return [next(results[steps[-1][0]]) for steps in frames]
