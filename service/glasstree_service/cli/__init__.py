"""The `glasstree` command. Each command imports what it needs as it runs, so that `--help` answers at once."""

import atexit
import gc
from typing import Any

import click

from glasstree_service.cli.backups import backup, restore
from glasstree_service.cli.key_commands import keys
from glasstree_service.cli.model_commands import evaluate, explain, export, predict, train
from glasstree_service.cli.servers import serve, worker
from glasstree_service.cli.verification import verify


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ModuleNotFoundError as absent:
            raise click.ClickException(
                f"This command needs the service, which lacks {absent.name}. It runs on POSIX systems, after "
                '`pip install ".[service]"` in a clone.'
            ) from None


@click.group(
    cls=_Commands,
    commands=[train, explain, predict, evaluate, export, serve, worker, keys, verify, backup, restore],
    context_settings={"show_default": True},
)
@click.version_option(package_name="glasstree")
def main() -> None:
    """Train decision trees, and explain them to those who must answer for the result.

    train, explain, predict, evaluate and export need no server, and store nothing. For the service, settings
    come from GLASSTREE_* environment variables. Data is kept in GLASSTREE_HOME, by default ~/.glasstree.
    """
    atexit.register(gc.freeze)  # Python's last collections, over every import, would be a quarter of a short command
