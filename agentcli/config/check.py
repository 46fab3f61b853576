"""Checks written values against a schema, and says exactly which one is wrong."""

import functools
import math
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from agentcli.errors import UsageError
from agentcli.text import one_line

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def checked(value: Any, kind: Any, source: object, key: str = "") -> Any:
    """`value` as plain data that fits `kind`, with only the keys that were written.

    A key without a value counts as not written. Raises UsageError, naming `source` and the key.
    """
    forms = _forms(kind)
    if Any in forms:
        return value
    for form in forms:
        if isinstance(value, dict) and (_is_struct(form) or get_origin(form) is dict):
            return _mapping(value, form, source, key)
        if isinstance(value, list) and get_origin(_bare(form)) is tuple:
            item = get_args(_bare(form))[0]
            value = [checked(each, item, source, key) for each in value if each is not None]
        with suppress(ValueError, KeyError):
            return msgspec.to_builtins(msgspec.convert(_typed(value, form), form))
    choices = [choice for form in forms for choice in _choices(form)]
    expected = " or ".join(map(_describe, forms))
    shown = one_line(value if isinstance(value, str) else msgspec.json.encode(value).decode(), 60)
    hint = _hint(shown, choices)
    if not choices and isinstance(value, str) and get_origin(_bare(forms[0])) is tuple:
        hint = f" Write it as [{shown}]."
    raise UsageError(f"{source}: {key or 'the value'} must be {expected}, not `{shown}`.{hint}")


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of an error about an unknown name: the nearest valid one, then the rest."""
    names = list(valid)
    more = f" and {len(names) - 40:,} more" if len(names) > 40 else ""
    return f"{_hint(name, names)} Valid names: {', '.join(names[:40])}{more}.".lstrip()


def nearest(name: str, valid: Iterable[str]) -> str | None:
    import difflib

    name = name[:80].lower()
    close = difflib.get_close_matches(name, valid)
    # difflib is hard on swapped letters, and would take `modle` for `mode`.
    return min(close, key=lambda each: sorted(each) != sorted(name), default=None)


def _hint(name: str, valid: Iterable[str]) -> str:
    near = nearest(name, valid)
    return f" Did you mean `{near}`?" if near else ""


def _mapping(value: dict[str, Any], form: Any, source: object, key: str) -> dict[str, Any]:
    prefix = f"{key}." if key else ""
    if not _is_struct(form):
        kinds = dict.fromkeys(value, get_args(form)[1])
    else:
        fields = _fields(form)
        kinds = {field.name: field.type for field in fields}
        for name in value:
            if name not in kinds:
                raise UsageError(f"{source}: unknown key `{prefix}{name}`. {suggest(name, kinds)}")
        for field in fields:
            if field.required and value.get(field.name) is None:
                needed = " or ".join(map(_describe, _forms(field.type)))
                raise UsageError(f"{source}: {prefix}{field.name} is missing. Give it {needed}.")
    return {
        name: checked(item, kinds[name], source, prefix + name)
        for name, item in value.items()
        if item is not None
    }


def _typed(value: Any, form: Any) -> Any:
    """What written text means where the schema wants a number or a truth value."""
    bare = _bare(form)
    if isinstance(value, str) and bare is bool:
        return _TRUTH[value.lower()]
    if isinstance(value, str) and bare in (int, float):
        value = bare(value)
    if isinstance(value, int | float) and (abs(value) > 1e15 or math.isnan(value)):
        raise ValueError(value)
    return value


def _describe(form: Any) -> str:
    bare = _bare(form)
    if choices := _choices(form):
        return f"one of {', '.join(choices)}"
    if bare in (int, float):
        noun = "a whole number" if bare is int else "a number"
        bound = get_args(form)[1] if bare is not form else msgspec.Meta()
        if bound.gt is not None:
            return f"{noun} above {bound.gt}"
        return noun if bound.ge is None else f"{noun} of {bound.ge} or more"
    if get_origin(bare) is tuple:
        return "a list" if bare is form else "a list that is not empty"
    if _is_struct(bare):
        return f"a mapping with the keys {', '.join(bare.__struct_fields__)}"
    return {str: "text", bool: "true or false"}.get(bare, "a mapping of names to values")


def _choices(form: Any) -> list[str]:
    if isinstance(form, type) and issubclass(form, Enum):
        return [member.value for member in form]
    return list(get_args(form)) if get_origin(form) is Literal else []


def _forms(kind: Any) -> list[Any]:
    union = get_origin(kind) in (Union, UnionType)
    return [form for form in get_args(kind) if form is not NoneType] if union else [kind]


def _bare(form: Any) -> Any:
    return get_args(form)[0] if get_origin(form) is Annotated else form


def _is_struct(form: Any) -> bool:
    return isinstance(form, type) and issubclass(form, msgspec.Struct)


_fields = functools.cache(msgspec.structs.fields)
