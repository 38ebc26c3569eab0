"""The live model's recipe."""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from unvisor_models.backends.files import write_model
from unvisor_models.face.features import EYE, MOUTH, Feature
from unvisor_models.live.networks import NETWORKS
from unvisor_models.render.appearance import FILE
from unvisor_models.training import examples, losses, readers
from unvisor_models.training.adversary import detail_critic
from unvisor_models.training.appearance import stages as appearance
from unvisor_models.training.appearance.skin import SkinNet
from unvisor_models.training.appearance.teeth import TeethNet
from unvisor_models.training.dataset import People
from unvisor_models.training.perceptual import Perceptual
from unvisor_models.training.recipe import Networks, Recipe, Stage, Task
from unvisor_models.training.scenes import SceneMaker

_SCENES_A_ROUND = (32, 128)  # on a CPU, and on a GPU
_TYPICAL_SCENES = 48  # that set a network's int8 scales


def recipe(people: People, on_gpu: bool, head: Path | None = None, perceptual: bool = False) -> Recipe:
    """A GPU takes larger batches, and always has the `perceptual` loss. The readers see renders of the `head`."""
    distance = Perceptual() if perceptual or on_gpu else None
    stages = appearance.stages(0.04, people, distance)
    stages += [_matched_view_stage(*part, people, on_gpu, distance) for part in ((EYE, 0.12), (MOUTH, 0.16))]
    stages += [readers.reader_stage(feature, 0.34, people, head, on_gpu) for feature in (EYE, MOUTH)]
    return Recipe("live", stages, partial(_export, people, head))


def _export(people: People, head: Path | None, folder: Path, networks: Networks, facts: dict[str, float]) -> None:
    typical_rows, rng = {}, np.random.default_rng(0)
    for feature in (EYE, MOUTH):
        filmed = islice(SceneMaker(feature, people, rng), _TYPICAL_SCENES)
        aligned = (example for scene in filmed for example in examples.aligner_examples(scene, rng))
        mixed = islice(readers.scenes(feature, people, head, rng), _TYPICAL_SCENES)
        read = (example for scene in mixed for example in readers.examples(feature, scene, rng))
        for role, made in (("aligner", aligned), ("reader", read)):
            typical_rows[f"{feature.name}_{role}"] = [row for row, *_ in made]
    learned = [one for name, one in networks.items() if isinstance(one, SkinNet | TeethNet) and facts[f"{name}_rounds"]]
    served = {name: networks[name] for name in NETWORKS}
    write_model(
        folder, "live", served, facts, typical_rows=typical_rows, tables={FILE: appearance.tables_file(learned)}
    )


def _matched_view_stage(
    feature: Feature, share: float, people: People, on_gpu: bool, perceptual: Perceptual | None
) -> Stage:
    roles: dict[str, tuple] = {  # examples, loss, and the size and number of a round's batches on a CPU and a GPU
        "finder": (examples.finder_examples, losses.finder_loss, (32, 2), (256, 4)),
        "aligner": (examples.aligner_examples, partial(losses.aligner_loss, feature), (56, 4), (256, 10)),
        "fusion": (examples.fusion_examples, losses.FusionLoss(perceptual), (24, 3), (64, 7)),
    }
    tasks = [
        Task(f"{feature.name}_{role}", NETWORKS[f"{feature.name}_{role}"], make, loss, *batches[on_gpu])
        for role, (make, loss, *batches) in roles.items()
    ]
    tasks[-1] = replace(tasks[-1], adversary=detail_critic(0.05, losses.fusion_judged))
    return Stage(feature.name, share, partial(SceneMaker, feature, people), tasks, _SCENES_A_ROUND[on_gpu])
