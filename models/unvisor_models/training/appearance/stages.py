"""The stages that learn the tables, and the file that they make."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import safetensors.numpy

from unvisor_models.render.appearance import Appearance
from unvisor_models.training.adversary import detail_critic
from unvisor_models.training.appearance import skin, teeth
from unvisor_models.training.appearance.pairs import drawn_from, pairs
from unvisor_models.training.dataset import People
from unvisor_models.training.optimiser import Adam
from unvisor_models.training.perceptual import Perceptual
from unvisor_models.training.recipe import Stage, Task

_ANY_OPENING = -1.0


def stages(share: float, people: People, distance: Perceptual | None) -> list[Stage]:
    """One that the people's pictures give nothing to learn from is left out."""
    learner = partial(Adam, rate=0.02)
    critics = detail_critic(0.02, skin.judged), detail_critic(0.05, teeth.judged)
    tasks = [
        Task("skin", skin.SkinNet, skin.examples, skin.SkinLoss(distance), 12, 2, learner, critics[0]),
        Task("teeth", teeth.TeethNet, teeth.examples, teeth.TeethLoss(distance), 24, 4, learner, critics[1]),
    ]
    return [
        Stage(task.name, share / len(tasks), partial(drawn_from, found), [task], scenes_a_round=24)
        for task, least_opening in zip(tasks, (_ANY_OPENING, teeth.LEAST_OPENING), strict=True)
        if (found := pairs(people, least_opening))
    ]


def tables_file(trained: Iterable[skin.SkinNet | teeth.TeethNet]) -> bytes:
    """The shipped tables stand in for those that were not trained."""
    tables = {name: table.detach().numpy() for network in trained for name, table in network.tables().items()}
    if len(tables) < len(Appearance._fields):
        tables = Appearance.of()._asdict() | tables
    return safetensors.numpy.save({name: np.ascontiguousarray(table, np.float16) for name, table in tables.items()})
