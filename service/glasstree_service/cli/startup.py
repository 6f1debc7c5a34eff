"""What every command starts with: settings, the store, and refusals as one line."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from glasstree_service.context import Service
    from glasstree_service.settings import Settings

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@contextmanager
def plain_refusals() -> Iterator[None]:
    from glasstree.drawing.rendering import GraphvizError
    from glasstree.errors import InputError
    from glasstree_service.errors import ServiceError

    try:
        yield
    except (InputError, ServiceError, GraphvizError) as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as when output goes to `head`
    except OSError as error:
        raise click.ClickException(f"{error.filename or 'The system refused'}: {error.strerror}.") from None


@contextmanager
def configured() -> Iterator["Settings"]:
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from glasstree_service.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        complaints = (
            f"GLASSTREE_{str(each['loc'][0]).upper()}: {each['msg'].removeprefix('Value error, ')}."
            for each in error.errors()
        )
        raise click.ClickException(" ".join(complaints)) from None
    except SettingsError as error:
        raise click.ClickException(f"A setting is not valid JSON: {error}.") from None
    with plain_refusals():
        yield settings


@contextmanager
def existing_service() -> Iterator["Service"]:
    """A mistyped folder must not give a new store that verifies, or an empty backup."""
    from glasstree_service.context import Service
    from glasstree_service.home import DATABASE_FILE

    with configured() as settings:
        if settings.database_url is None and not (settings.home / DATABASE_FILE).exists():
            raise click.ClickException(
                f"There is no database in {settings.home}. Set GLASSTREE_HOME, or start with `glasstree serve`."
            )
        with closing(Service.open(settings)) as service:
            yield service
