"""The building blocks of the settings."""

import re
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from bbh_robust.core.errors import unknown

T = TypeVar("T")
SECRET_NAME = re.compile(r"(?:^|[_-]|api)(?:key|token|secret|password|credentials|authorization)$", re.IGNORECASE)
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|sig|pass", re.IGNORECASE)
_KEYS_STAY_OUT = "settings are saved with the run, so they must hold no key. Name its variable with --api-key-env"


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = {spelled(key): value for key, value in given.items() if value is not None}
        for key in map(spelled, given):
            if key not in cls.model_fields:
                raise ValueError(unknown("setting", key, cls.model_fields, "docs/reference.md"))
        return values


def spelled(key: object) -> str:
    """A config may write a key as the option is written."""
    return str(key).strip().lower().replace("-", "_")


def option(default: Any, metavar: str, group: str, description: str, **limits: Any) -> Any:
    """A setting that is also a command-line option, listed in this group of the help."""
    return Field(default, description=description, json_schema_extra={"metavar": metavar, "group": group}, **limits)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _split(value: Any) -> Any:
    parts = [part for item in _listed(value) for part in (item.split(",") if isinstance(item, str) else [item])]
    kept = [part.strip() if isinstance(part, str) else part for part in parts if str(part).strip()]
    if parts and not kept:
        raise ValueError("is empty")
    return kept


def _pairs(value: Any) -> Any:
    """Reads ["KEY=VALUE", ...] as a mapping. A value alone gets the empty key."""
    if isinstance(value, dict):
        return value
    parts = (str(item).partition("=") for item in _listed(value))
    return dict((key, rest) if equals else ("", key) for key, equals, rest in parts)


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.username or parts.password or any(SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
        raise ValueError(_KEYS_STAY_OUT)
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:%-]+", parts.hostname or "") or parts.port == 0:
        raise ValueError("must be an address such as http://localhost:8000/v1")
    return url.strip()


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError("give the name of the environment variable that holds the key, not the key")
    return name


def without_secrets(value: JsonValue) -> JsonValue:
    for name, inner in value.items() if isinstance(value, dict) else ():
        if SECRET_NAME.search(name) and name != "prompt_cache_key" and not name.endswith(("os_token", "pad_token")):
            raise ValueError(_KEYS_STAY_OUT)
        if name.endswith("headers") and isinstance(inner, dict) and _SECRET_HEADER.search(" ".join(inner)):
            raise ValueError(_KEYS_STAY_OUT)
        without_secrets(inner)
    return value


Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]
CommaSeparated = Annotated[tuple[T, ...], BeforeValidator(_split)]
Pairs = Annotated[dict[str, T], BeforeValidator(_pairs)]
Whole = Annotated[int, BeforeValidator(_no_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_no_boolean)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_no_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_no_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_no_boolean)]
Variable = Annotated[str, AfterValidator(_variable)]
Address = Annotated[str, AfterValidator(_address)]
