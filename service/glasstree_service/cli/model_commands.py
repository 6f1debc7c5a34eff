"""`train`, `explain`, `predict`, `evaluate` and `export`: the library at a terminal, with no server and no store."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

import click

from glasstree_service.cli.startup import EXISTING_FILE, plain_refusals

if TYPE_CHECKING:
    from glasstree import Model

_Command = TypeVar("_Command", bound=Callable[..., None])

NO_ANSWER = 3  # the exit code where a row got no prediction
_STEPS = 1000

_TABLE = click.argument("table", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
_MODEL = click.argument("model_file", metavar="MODEL", type=EXISTING_FILE)
_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


def _reads_a_table(command: _Command) -> _Command:
    for option in (
        click.option("--names", multiple=True, help="The columns of a file with no header: with commas, or repeat it."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 could be either."),
        click.option("--sheet", help="The sheet of a workbook."),
        _TABLE,
    ):
        command = option(command)
    return command


class _TakesTrainingOptions(click.Command):
    """They are added only once the command is chosen, as finding them imports the library."""

    def get_params(self, context: click.Context) -> list[click.Parameter]:
        return [*self._training_options, *super().get_params(context)]

    @cached_property
    def _training_options(self) -> list[click.Parameter]:
        from glasstree import Options
        from glasstree_service.text_options import LISTS, placeholder

        return [
            click.Option(
                [f"--{name.replace('_', '-')}"],
                multiple=True,
                required=field.is_required(),
                metavar=placeholder(name),
                help=f"{field.description}"
                + " Repeat it for more." * (name in LISTS)
                + f"  [default: {field.default}]".lower() * isinstance(field.default, int | float | str),
            )
            for name, field in Options.model_fields.items()
        ]


class _LateChoice(click.Choice[str]):
    """Among the library's names for something, looked up once they are needed."""

    case_sensitive = True

    def __init__(self, names: str, *more: str) -> None:
        self._names, self._more = names, more

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        return (*resolve_name(self._names), *self._more)


@click.command(cls=_TakesTrainingOptions)
@_reads_a_table
@click.option("-o", "--output", type=_NEW_FILE, help="Write the model file here.")
@click.option("--card", type=_NEW_FILE, help="Write the model card, a report in one HTML file, here.")
@click.option("--examine/--no-examine", default=True, help="Add contests, stability and who is in the table.")
@_JSON
def train(table: Path, output: Path | None, card: Path | None, examine: bool, as_json: bool, **given: Any) -> None:
    """Train a tree on a TABLE, and say how well it does. For TABLE, - is standard input."""
    import glasstree
    from glasstree.judging import report_json
    from glasstree.limits import UNLIMITED
    from glasstree_service.text_options import options_from_text

    reading = _reading(given)
    with plain_refusals():
        _refuse_to_overwrite([table], output, card)
        options = options_from_text(given.items(), UNLIMITED)
        target = glasstree.Options.parse(options).target
        with _progress_bar() as progress:
            frame = glasstree.read_table(_source(table), expect=[target], **reading)
            model = glasstree.train(frame, examine=examine, progress=progress, **options)
        if output:
            model.save(output)
        if card:
            _write([_exported(model, "card")], card)
    about = {"fingerprint": model.fingerprint, "leaves": model.leaves, "depth": model.depth}
    _say({**about, **report_json(model.tree, model.report, model.warnings)} if as_json else model)
    if not (output or as_json):
        click.echo("\nThe model was not saved. To keep it, add -o model.json.", err=True)


@click.command()
@_MODEL
@click.argument("inputs", nargs=-1, metavar="COLUMN=VALUE...")
@_JSON
def explain(model_file: Path, inputs: Sequence[str], as_json: bool) -> None:
    """Explain one row's prediction. An empty value is a missing one. Exits with 3 where no rule applies."""
    import glasstree

    with plain_refusals():
        model = glasstree.load(model_file)
        try:
            explanation = model.explain(_row(inputs, [*model.tree.schema.positions, *model.tree.schema.other_columns]))
        except glasstree.NoRuleError as refusal:
            click.echo(str(refusal), err=True)
            sys.exit(NO_ANSWER)
    _say(explanation.to_json() if as_json else explanation)


@click.command()
@_MODEL
@_reads_a_table
@click.option("-o", "--output", type=_NEW_FILE, help="Write the CSV here, and not to standard output.")
def predict(model_file: Path, table: Path, output: Path | None, **given: Any) -> None:
    """Give each row of a TABLE its answer and explanation, as CSV. Exits with 3 if any row got none."""
    import glasstree
    from glasstree.wording import counted

    with plain_refusals():
        _refuse_to_overwrite([model_file, table], output)
        batch = glasstree.load(model_file).batch(_source(table), **_reading(given))
        with click.progressbar(
            batch, label="Answering", item_show_func=lambda _: counted(batch.rows, "row"), **_on_terminal(output)
        ) as parts:
            _write(parts, output)
    click.echo(f"{counted(batch.rows, 'row')}, of which {batch.problems:,} got no answer.", err=True)
    sys.exit(NO_ANSWER if batch.problems else 0)


@click.command()
@_MODEL
@_reads_a_table
@click.option("--target", help="The column of outcomes, if the tree calls it otherwise.")
@click.option("--subgroups", multiple=True, help="A column to report by, beside the model's own. Repeat it for more.")
@_JSON
def evaluate(
    model_file: Path, table: Path, target: str | None, subgroups: tuple[str, ...], as_json: bool, **given: Any
) -> None:
    """Judge a model on another TABLE. With no outcomes in it, look for drift alone."""
    import glasstree
    from glasstree.model import with_target_from

    with plain_refusals():
        model = glasstree.load(model_file)
        expected = [target or model.options.target, *(feature.name for feature in model.tree.used_features)]
        frame = glasstree.read_table(_source(table), expect=expected, **_reading(given))
        evaluation = model.evaluate(with_target_from(target, frame, model.tree), subgroups=subgroups)
    _say(evaluation.to_json() if as_json else evaluation)


@click.command()
@_MODEL
@click.argument("format", type=_LateChoice("glasstree.exporting:FORMATS", "card", "pack"))
@click.option("-o", "--output", type=_NEW_FILE, help="Write it here, and not to standard output.")
@click.option("--audience", type=click.Choice(["internal", "external"]), default="internal", help="Who will read it.")
@click.option("--dialect", type=_LateChoice("glasstree.exporting:DIALECTS"), help="For sql: the database.")
@click.option("--table", help="For sql: the table to select from.")
@click.option("--short", is_flag=True, default=None, help="For a diagram: join the branches that have one answer.")
def export(model_file: Path, format: str, output: Path | None, **settings: Any) -> None:
    """Write a model's rules or diagram in one format, or its model card, or its review pack.

    A pack is signed with GLASSTREE_SIGNING_KEY, or else with a new key that is not kept.
    """
    import glasstree

    with plain_refusals():
        _refuse_to_overwrite([model_file], output)
        settings = {name: value for name, value in settings.items() if value is not None}
        content = _exported(glasstree.load(model_file), format, **settings)
        if isinstance(content, bytes) and output is None and sys.stdout.isatty():
            raise click.UsageError(f"`{format}` is not text. Name a file with -o.")
        _write([content], output)


def _exported(model: "Model", format: str, audience: Any = "internal", **settings: Any) -> str | bytes:
    from glasstree.exporting import FORMATS
    from glasstree.packing import build_pack, model_card
    from glasstree.signing import Signer

    if format in FORMATS:
        return model.export(format, audience=audience, **settings)
    if settings or audience != "internal":
        raise click.UsageError(f"The {format} is for internal review, and takes no settings.")
    if format == "card":
        return model_card(model)
    secret = os.environ.get("GLASSTREE_SIGNING_KEY")
    signer = Signer(secret) if secret else Signer.generate()
    click.echo(f"Signed with {'the' if secret else 'a new'} key, whose public key is {signer.public_key}.", err=True)
    return build_pack(model, signer)


def _row(pairs: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """A column's name may hold an equals sign, as `age>=65` does, and so may a value."""
    row: dict[str, str] = {}
    for pair in pairs:
        column = max((name for name in columns if pair.startswith(f"{name}=")), key=len, default=pair.partition("=")[0])
        if column == pair or column in row:
            raise click.UsageError(f"Give each column once, as COLUMN=VALUE, which {pair!r} does not.")
        row[column] = pair.removeprefix(f"{column}=")
    return row


def _reading(given: dict[str, Any]) -> dict[str, Any]:
    """Takes out the options that say how to read a file."""
    from glasstree_service.text_options import column_names

    names = column_names(list(given.pop("names"))) or None
    return {"sheet": given.pop("sheet") or None, "decimal": given.pop("decimal"), "names": names}


def _source(table: Path) -> Any:
    return sys.stdin.buffer if str(table) == "-" else table


def _refuse_to_overwrite(sources: Sequence[Path], *outputs: Path | None) -> None:
    written = [output.resolve() for output in outputs if output]
    for output in filter(None, outputs):
        if output.exists() and any(source.exists() and source.samefile(output) for source in sources):
            raise click.UsageError(f"{output} is a file that is being read. Name another to write.")
        if written.count(output.resolve()) > 1:
            raise click.UsageError(f"{output} would be written twice. Name a file for each.")
        if not output.resolve().parent.is_dir():
            raise click.UsageError(f"There is no folder {output.parent} to write {output.name} in.")


def _write(parts: Iterable[str | bytes], output: Path | None) -> None:
    """As bytes, so that no system changes the line ends or the encoding."""
    from glasstree.model import write_whole

    encoded = (part.encode() if isinstance(part, str) else part for part in parts)
    if output:
        write_whole(output, encoded)
    else:
        sys.stdout.buffer.writelines(encoded)


def _say(result: object) -> None:
    import orjson

    text = orjson.dumps(result, option=orjson.OPT_INDENT_2) if isinstance(result, dict) else repr(result)
    _write([text, "\n"], None)


def _on_terminal(output: Path | None) -> dict[str, Any]:
    """A bar is for a person, and must not be drawn among the rows that they are reading."""
    return {"file": sys.stderr, "hidden": not sys.stderr.isatty() or (output is None and sys.stdout.isatty())}


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    bar: Any
    with click.progressbar(
        length=_STEPS, label="Training", item_show_func=lambda stage: stage or "reading", **_on_terminal(Path())
    ) as bar:
        yield lambda stage, share: bar.update(round(share * _STEPS) - bar.pos, stage)
