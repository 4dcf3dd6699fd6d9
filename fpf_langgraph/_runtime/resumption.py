"""What it takes to resume the same run: its config, its context and its durability.

LangGraph saves none of these with a pause. So the guard stores them with the request, and the queue
gives them back. Only plain data that is no secret is stored. The rest is noted by name, and must
come from the host, since a call that ran without it could act on the wrong system.
"""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from operator import or_
from typing import Any, get_type_hints

from pydantic import BaseModel, SecretStr, TypeAdapter
from pydantic_core import to_jsonable_python

from fpf_core._seam.sensitive import STARS
from fpf_core._seam.values import MAX_DEPTH, digest, plain

Json = dict[str, Any]

MAX_SETTING_CHARS = 16_384
_SHORTEST_SECRET = 6  # a shorter one may be any word of an error
_LIMITS = ("recursion_limit", "max_concurrency")

# What is set afresh for each run: by LangGraph, and by its server, LangChain or the queue.
_PER_RUN = re.compile(r"thread_id|checkpoint_(id|ns|map)|__\w+__|__event_streaming_.*")
_PER_TRACE = re.compile(
    r"(run|task|cron)_id|run_attempt|baggage|(langgraph|ls|lc|fpf)_.*|langsmith-.*"
)
_OF_A_CHECKPOINT = ("source", "step", "created_by")
_OF_A_SERVER = "langgraph_request_id"
_STEP_TAG = re.compile(r"(seq|graph):step:\d+|langsmith:.*")
_SECRET_NAME = re.compile(
    r"^__|(key|token|secret|passw(or)?d|passphrase|pwd|credential|cookie|jwt|bearer|signature"
    r"|auth|authorization|dsn|(?<![a-z])pat)s?(?![a-z])"
)
_SECRET_TEXT = re.compile(
    r"://[^/\s:@]*:[^/\s@]+@|(?i:(password|pwd|token|secret|key|sig)=|^(bearer|basic) \S{8})"
    r"|^(sk[-_]|gh[a-z]_|xox[a-z]-|eyJ)\S{16}|PRIVATE KEY-----"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")


class MissingSettingsError(Exception):
    """The run had settings that were not stored, and the host has not given them."""


def settings_of(
    config: Mapping[str, Any], context: Any, durability: str | None, hide: Callable[[Any], Any]
) -> Json:
    """Return what may be stored of a run's settings, with the names of the rest under `missing`.

    `config` is the outermost graph's, without LangGraph's private keys. `hide` masks the map's
    sensitive fields, so a value that it changes is a secret.
    """
    missing: list[str] = []

    def storable(part: str, values: Mapping[str, Any]) -> Json:
        kept = {name: v for name, v in values.items() if _is_storable({name: v}, hide)}
        missing.extend(f"{part}.{name}" for name in values if name not in kept)
        return kept

    configurable = config.get("configurable") or {}
    is_on_a_server = _OF_A_SERVER in configurable
    own = {name: v for name, v in configurable.items() if not _PER_RUN.fullmatch(str(name))}
    settings: Json = {
        "configurable": storable("configurable", _of_the_host(own) if is_on_a_server else own),
        "metadata": storable("metadata", _of_the_host(config.get("metadata") or {})),
    }
    tags = [tag for tag in config.get("tags") or () if not _STEP_TAG.fullmatch(tag)]
    settings["tags"] = [tag for tag in tags if _is_storable(tag, hide)]
    settings |= {name: int(config[name]) for name in _LIMITS if config.get(name)}
    settings |= {"durability": durability, "is_on_a_server": is_on_a_server}
    settings = {name: value for name, value in settings.items() if value}

    if isinstance(context, BaseModel) or dataclasses.is_dataclass(type(context)):
        given, derived = _attributes_of(context)
        encoded = _encoded(type(context), given | derived)
        kept = storable("context", {name: encoded.get(name, v) for name, v in given.items()})
        if len(kept) < len(given):  # the rest may have been made from a secret
            missing += [f"context.{name}" for name in derived]
        else:
            kept |= storable("context", {name: encoded.get(name, v) for name, v in derived.items()})
        settings["context"] = kept
        settings |= {"context_class": type(context).__qualname__, "encoded": sorted(encoded)}
    elif type(context) is dict:
        settings["context"] = storable(
            "context", _of_the_host(context) if is_on_a_server else context
        )
    elif not _is_storable(context, hide):
        missing.append("context")
    elif context is not None:
        settings["context"] = context
    return json.loads(json.dumps(settings | {"missing": missing}))  # type: ignore[no-any-return]


def _of_the_host(values: Mapping[str, Any]) -> Json:
    """Return the part that the host chose of metadata, or of what a server gives a run."""
    own = {
        name: value
        for name, value in values.items()
        if not (_PER_RUN.fullmatch(str(name)) or _PER_TRACE.fullmatch(str(name)))
    }
    if _OF_A_SERVER in values and own.get("user_id") in (
        None,
        "",
        values.get("langgraph_auth_user_id"),
    ):
        own.pop("user_id", None)  # the server filled it in
    return own


def settings_in(metadata: Mapping[str, Any], *, needs_a_context: bool) -> Json:
    """Return what can be known of a run that paused with no settings stored.

    Its checkpoint's metadata has each value of its `configurable` that is a text or a number.
    """
    own = {name: v for name, v in _of_the_host(metadata).items() if name not in _OF_A_CHECKPOINT}
    plain_ones = {name: v for name, v in own.items() if isinstance(v, str | int | float)}
    return {"configurable": plain_ones, "missing": ["context"] if needs_a_context else []}


def settings_digest(settings: Json | None) -> str:
    """Equal for the calls that one run of the queue's may make."""
    return digest(settings)[:16]


def restored(settings: Json, config: Mapping[str, Any], context: Any) -> Json:
    """Return the `config`, `context` and `durability` of a run, with the host's laid over them.

    A context that was an object comes as a dict of its fields: see `rebuilt_context`.
    Raises `MissingSettingsError`.
    """
    whole = {name: settings[name] for name in ("tags", *_LIMITS) if name in settings}
    whole |= config
    for part in ("configurable", "metadata"):
        whole[part] = settings.get(part, {}) | dict(config.get(part) or {})
    stored = settings.get("context")
    if context is None:
        context = stored
    elif type(context) is dict and isinstance(stored, dict):
        context = stored | context

    def is_given(path: str) -> bool:
        part, _, name = path.partition(".")
        if part != "context":
            return name in whole[part]
        return name in context if name and type(context) is dict else context is not None

    lacking = [path for path in settings.get("missing", ()) if not is_given(path)]
    if settings.get("is_on_a_server"):  # which makes each of the two from the other
        names = (re.sub(r"^configurable\.", "context.", path) for path in lacking)
        mirrors = {name: re.sub(r"^context\.", "configurable.", name) for name in names}
        lacking = [n for n, mirror in mirrors.items() if not (is_given(n) or is_given(mirror))]
    if lacking:
        options = {"context=" if path.startswith("context") else "config=" for path in lacking}
        raise MissingSettingsError(
            f"the run's {', '.join(lacking)} was not stored, as no secret or object is: give it"
            f" with the queue's {' and '.join(sorted(options))}"
        )
    return {"config": whole, "context": context, "durability": settings.get("durability")}


def rebuilt_context(settings: Json, fields: Json, schema: Any) -> Any:
    """Return the object that a context was, from its attributes. Raises `MissingSettingsError`.

    Its constructor has already done its work on them, and must not do it twice.
    """
    if getattr(schema, "__qualname__", None) != settings["context_class"]:
        raise MissingSettingsError(
            f"the run's context was a {settings['context_class']}, which is not the graph's"
            " context_schema: give one with the queue's context="
        )
    still_encoded = [n for n in settings["encoded"] if fields[n] is settings["context"].get(n)]
    fields = fields | {name: _decoded(schema, name, fields[name]) for name in still_encoded}
    if not issubclass(schema, BaseModel):
        context = object.__new__(schema)
        for name, value in fields.items():
            object.__setattr__(context, name, value)  # it may be frozen
        return context
    private = {name: fields.pop(name) for name in schema.__private_attributes__ if name in fields}
    declared = {name: fields.pop(name) for name in schema.model_fields if name in fields}
    model = schema.__new__(schema)
    model.__setstate__(  # as when it is unpickled
        {
            "__dict__": declared,
            "__pydantic_fields_set__": {*declared, *fields},
            "__pydantic_extra__": fields if schema.model_config.get("extra") == "allow" else None,
            "__pydantic_private__": private if schema.__private_attributes__ else None,
        }
    )
    return model


def without_the_secrets_of(config: Mapping[str, Any], context: Any, text: str) -> str:
    """Return an error's text with stars for each secret that its run was given."""
    if isinstance(context, BaseModel) or dataclasses.is_dataclass(type(context)):
        context = or_(*_attributes_of(context))
    given = [config.get("configurable"), config.get("metadata"), context]
    for secret in sorted(_secrets_in(given), key=len, reverse=True):
        text = text.replace(secret, STARS) if len(secret) >= _SHORTEST_SECRET else text
    return text


def without_credentials(text: str) -> str:
    """Return an error's text with stars for each word that looks like a key or holds a password."""
    words = re.split(r"((?i:bearer )?[^\s\"']+)", text)
    return "".join(STARS if _SECRET_TEXT.search(word) else word for word in words)


def _attributes_of(context: Any) -> tuple[Json, Json]:
    """Return those that its constructor takes, and the rest. A cache is neither."""
    kind = type(context)
    if isinstance(context, BaseModel):
        given = {name: getattr(context, name) for name in kind.model_fields}
        return given | (context.model_extra or {}), dict(context.__pydantic_private__ or {})
    fields = [each for each in dataclasses.fields(context) if hasattr(context, each.name)]
    held = getattr(context, "__dict__", {}) | {f.name: getattr(context, f.name) for f in fields}
    given = {each.name: held.pop(each.name) for each in fields if each.init}
    caches = {name for name in held if isinstance(getattr(kind, name, None), cached_property)}
    return given, {name: value for name, value in held.items() if name not in caches}


def _encoded(schema: type, fields: Json) -> Json:
    """Return as JSON each field, such as a UUID or an enum, that its annotation can bring back."""
    encoded = {}
    for name, value in fields.items():
        if _is_json(value) or isinstance(value, Iterator):  # which encoding would use up
            continue
        try:
            data = to_jsonable_python(value)
            back = _decoded(schema, name, data)
            if type(back) is type(value) and back == value:
                encoded[name] = data
        except Exception:  # it is the host's own class, and anything may go wrong in it
            continue
    return encoded


def _decoded(schema: type, name: str, data: Any) -> Any:
    return TypeAdapter(get_type_hints(schema)[name]).validate_python(data)


def _is_storable(value: Any, hide: Callable[[Any], Any]) -> bool:
    if not _is_json(value) or len(json.dumps(value)) > MAX_SETTING_CHARS:
        return False
    return not any(_secrets_in(value)) and hide(value) == value


def _is_json(value: Any) -> bool:
    """Whether it would come back from storage as it is, with the same types."""

    def is_exact(each: Any) -> bool:
        if type(each) is dict:
            return all(type(k) is str and is_exact(v) for k, v in each.items())
        if type(each) is list:
            return all(is_exact(item) for item in each)
        return each is None or type(each) in (str, int, float, bool)

    try:
        return is_exact(value) and bool(plain(value) == value)
    except (RecursionError, ValueError):
        return False


def _secrets_in(value: Any, depth: int = 0, *, is_named_so: bool = False) -> Iterator[str]:
    """Only text counts, so that `max_tokens=100` is kept."""
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str) and value and (is_named_so or _SECRET_TEXT.search(value)):
        yield value
    elif isinstance(value, dict | list) and depth <= MAX_DEPTH:
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            is_one = is_named_so or _is_a_secrets_name(str(name))
            yield from _secrets_in(item, depth + 1, is_named_so=is_one)


def _is_a_secrets_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(_WORD_BREAK.sub("_", name).lower()))
