"""A command's arguments and options, made from the fields of its request."""

import inspect
from collections.abc import Callable
from datetime import datetime
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import orjson
import typer
from pydantic.fields import FieldInfo

from backscroll.model.request import Request
from backscroll.model.wire import parse_moment

Command = Callable[..., None]

_BOUNDS = {"min": "ge", "max": "le"}
_FLAGS = {"session_id": "--session"}
_ARGUMENTS = {"query": "QUESTION", "content": "TEXT", "session_id": "SESSION", "external_id": "MESSAGE"}


def with_fields(
    request: type[Request[Any]], *, without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Fills a command's `**fields`: required ones are arguments after the profile, and the rest options."""

    def decorate(command: Command) -> Command:
        profile, *own, _ = inspect.signature(command).parameters.values()
        derived = [_parameter(*field) for field in request.keywords().items() if field[0] not in without]
        parameters = [profile, *derived, *own]
        # Typer reads both.
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = _plain_type(field.annotation)
    details: dict[str, Any] = {"help": field.description}
    for limit in field.metadata:
        details |= {ours: getattr(limit, its) for ours, its in _BOUNDS.items() if hasattr(limit, its)}
    if kind is datetime:
        # It stays text, since only the request knows whether a day means its start or its end.
        kind, details = str, details | {"metavar": "TIME", "callback": _check_time}
    elif get_origin(kind) is list:
        kind, details = (
            list[str],
            details | {"metavar": "NAME", "help": f"{field.description} Repeat for each."},
        )
    elif get_origin(kind) is dict:
        kind, details = str, details | {"metavar": "JSON", "callback": _json_object}
    elif kind is str:
        details["callback"] = _as_utf8
    if field.is_required():
        declared = typer.Argument(metavar=_ARGUMENTS.get(name, name.upper()), **details)
    else:
        declared = typer.Option(*([_FLAGS[name]] if name in _FLAGS else []), **details)
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=inspect.Parameter.empty if field.is_required() else field.default,
        annotation=Annotated[kind, declared],
    )


def _plain_type(annotation: Any) -> Any:
    """The type without its validators and its `| None`."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def _json_object(value: str | None) -> dict[str, Any] | None:
    try:
        return None if value is None else orjson.loads(value)
    except orjson.JSONDecodeError:
        raise typer.BadParameter('is not JSON, such as {"plan": "pro"}') from None


def _as_utf8(value: str | None) -> str | None:
    """In an ASCII locale, Python hands over each other byte of an argument as half a character."""
    try:
        return value and value.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise typer.BadParameter("is not UTF-8 text") from None


def _check_time(value: str | None) -> str | None:
    try:
        if value is not None:
            parse_moment(value)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return value
