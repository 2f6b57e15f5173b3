"""Checks a REST request against GitHub's published OpenAPI description."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import orjson
from jsonschema import Draft4Validator

DESCRIPTION = (
    Path(__file__).parents[2] / "node_modules/@octokit/openapi/generated/api.github.com.json"
)


def faults(method, target, body):
    """What is wrong with a request. A name that the description lacks is, too."""
    address = urlsplit(target)
    for pattern, operation in _operations(method.lower(), address.path.count("/")):
        if found := re.fullmatch(pattern, address.path):
            given = {"path": found.groupdict(), "query": dict(parse_qsl(address.query))}
            return [*_of_parameters(operation, given), *_of_body(operation, body)]
    return ["there is no such operation"]


@cache
def _description():
    return orjson.loads(DESCRIPTION.read_bytes())


@cache
def _operations(method, depth):
    """The most literal paths first."""
    paths = _description()["paths"]
    fitting = [path for path in paths if path.count("/") == depth and method in paths[path]]
    return [
        (re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path), paths[path][method])
        for path in sorted(fitting, key=lambda path: path.count("{"))
    ]


def _resolved(part):
    if "$ref" not in part:
        return part
    _, _, kind, name = part["$ref"].split("/")
    return _description()["components"][kind][name]


def _of_parameters(operation, given):
    known = {(p["in"], p["name"]): p for p in map(_resolved, operation.get("parameters", ()))}
    for (place, name), parameter in known.items():
        if parameter.get("required") and name not in given[place]:
            yield f"{name} is missing"
    for place, values in given.items():
        for name, text in values.items():
            if (place, name) not in known:
                yield f"{name} is no parameter"
                continue
            schema = _resolved(known[place, name]["schema"])
            is_number = schema.get("type") == "integer" and text.isdigit()
            yield from _of_value(schema, int(text) if is_number else text)


def _of_body(operation, body):
    expected = operation.get("requestBody", {})
    if body is None:
        return ["the body is missing"] if expected.get("required") else []
    if not expected:
        return ["it takes no body"]
    schema = _resolved(expected["content"]["application/json"]["schema"])
    return _of_value({"additionalProperties": False} | schema, body)


def _of_value(schema, value):
    validator = Draft4Validator(schema | {"components": _description()["components"]})
    return [error.message for error in validator.iter_errors(value)]
