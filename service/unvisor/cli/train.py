"""`unvisor train`: a command for each recipe. They import PyTorch only when run, so `--help` needs none."""

from pathlib import Path
from typing import Annotated

import typer

from unvisor.cli import train_fic, train_unmask
from unvisor.cli.output import warn
from unvisor.cli.training import Training, trains

app = typer.Typer()


@app.command()
@trains
def live(
    training: Training,
    head: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", exists=True, dir_okay=False, help="ICT-FaceKit, to render infrared views of."),
    ] = None,
    perceptual: Annotated[
        bool,
        typer.Option(
            "--perceptual", help="Also learn from the features of VGG-16, which is downloaded. A GPU always does."
        ),
    ] = False,
) -> None:
    """The default model."""
    from unvisor_models.training.live import recipe
    from unvisor_models.training.peers import choose_device

    if not head:
        warn("Without --head the readers see no renders, and will read real infrared cameras poorly.")
    training.run(recipe(training.people(), choose_device(training.device).type == "cuda", head, perceptual))


app.command()(train_fic.fic)
app.command()(train_fic.autoencoder)
app.command()(train_unmask.unmask)
app.command()(train_unmask.unmask_personal)
