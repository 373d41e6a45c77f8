"""Checks the model client's request snapshots against the official SDKs' request types.

The SDKs describe requests as TypedDicts. Validators such as pydantic let unknown fields through
and leave iterables unchecked, whereas the servers refuse both; so the types are walked here.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin, get_type_hints

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import is_typeddict

SNAPSHOTS = Path(__file__).parent.parent / "crates/agent-llm/tests/it/snapshots"
REQUESTS: dict[str, Any] = {
    "anthropic": MessageCreateParamsStreaming,
    "chat": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
}


def main() -> int:
    failed = False
    for name, request in REQUESTS.items():
        files = sorted(SNAPSHOTS.glob(f"*__sdk_{name}_*.snap"))
        if not files:
            sys.exit(f"there are no {name} snapshots in {SNAPSHOTS}")
        for file in files:
            body = json.loads(file.read_text(encoding="utf-8").split("---\n", 2)[2])
            found = list(faults(body, request, "request"))
            spoiled = json.loads(json.dumps(body).replace('"role":', '"rôle":'))
            if not any(faults(spoiled, request, "request")):
                found.append("a misspelled field would have passed")
            print(f"{file.name}: {'; '.join(found) or 'fits'}")
            failed |= bool(found)
    return int(failed)


def faults(value: object, expected: Any, path: str) -> Iterator[str]:
    """Yields each way in which `value` is not an `expected`."""
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (Union, UnionType):
        yield from min((list(faults(value, it, path)) for it in arguments), key=len)
    elif is_typeddict(expected) and isinstance(value, dict):
        yield from field_faults(value, expected, path)
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from faults(item, arguments[1], f"{path}.{key}")
    elif origin not in (None, dict, Literal) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from faults(item, arguments[0], f"{path}[{index}]")
    elif origin is Literal:
        if value not in arguments:
            yield f"{path} is not one of {arguments}"
    elif expected is not object and expected is not type(value):
        yield f"{path} is not {expected}"


def field_faults(value: dict[str, object], expected: Any, path: str) -> Iterator[str]:
    fields = get_type_hints(expected)
    for name, declared in get_type_hints(expected, include_extras=True).items():
        if get_origin(declared) is Required and name not in value:
            yield f"{path}.{name} is missing"
    for name, item in value.items():
        if name in fields:
            yield from faults(item, fields[name], f"{path}.{name}")
        else:
            yield f"{path}.{name} is unknown"


if __name__ == "__main__":
    sys.exit(main())
