"""`backup` and `restore`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import FrameType

import click

from glasstree_service.cli.startup import EXISTING_FILE, configured, existing_service


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole store, as of one moment, to a new FILE. The service can go on serving."""
    from glasstree_service.usecases.backing_up import back_up

    with existing_service() as service, _tidy_when_stopped(service.settings.home):
        head = back_up(service, file)
    click.echo(f"Wrote {file}: {file.stat().st_size / 1e6:,.1f} MB, up to event {head.seq:,}.")
    click.echo("It holds patient values and is not encrypted. It does not hold the signing key; keep that apart.")


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--replace", is_flag=True, help="Destroy what the store holds now. Without it, the store must be empty.")
@click.option(
    "--erasures",
    type=EXISTING_FILE,
    multiple=True,
    help="Another data folder's erasures.jsonl, or an export of the log. What it lists is not brought back.",
)
def restore(file: Path, replace: bool, erasures: tuple[Path, ...]) -> None:
    """Verify a backup and load it, into SQLite or PostgreSQL. Stop the service first."""
    from glasstree_service.context import Service
    from glasstree_service.usecases import backing_up

    with configured() as settings, closing(Service.open(settings)) as service, _tidy_when_stopped(settings.home):
        restored = backing_up.restore(service, file, replace=replace, erasures=erasures)
    click.echo(f"Restored up to event {restored.head.seq:,}, of {restored.head.at}. The chain verifies.")
    if restored.repeated is None:
        click.echo(
            "Nothing here tells of erasures or revocations since then. If there were any, restore again with "
            "--replace, and give the old data folder's erasures.jsonl as --erasures."
        )
    else:
        click.echo(f"Erasures and revocations since then were repeated: {restored.repeated:,}.")
    if restored.public_key not in (None, service.signer.public_key):
        click.echo(
            f"The signing key here is not the one in use at the backup, whose public key is {restored.public_key}."
        )


@contextmanager
def _tidy_when_stopped(home: Path) -> Iterator[None]:
    """Python's default is to die on the spot, which would leave the working copy."""
    from glasstree_service.working_copies import clear_abandoned

    # Under nohup, a hang-up is ignored and stays so.
    fatal = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]

    def handle_with(handler: Callable[[int, FrameType | None], None] | signal.Handlers) -> None:
        for number in fatal:
            signal.signal(number, handler)

    def stop(number: int, _frame: FrameType | None) -> None:
        handle_with(signal.SIG_IGN)  # a second signal must not break off the tidying
        raise SystemExit(128 + number)

    handle_with(stop)
    try:
        yield
    finally:
        clear_abandoned(home)  # the first may have come during it
        handle_with(signal.SIG_DFL)
