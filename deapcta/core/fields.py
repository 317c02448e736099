"""Fields that are named with dots, as in `network.hidden`, and the tables that hold them."""

import json
from typing import Any

from deapcta.core.errors import DeapctaError


def nested(fields: dict[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for field, value in fields.items():
        *sections, name = field.strip().split(".")
        table = tables
        for section in sections:
            if not isinstance(table := table.setdefault(section, {}), dict):
                raise DeapctaError(f"{section} is given a value, so {field} cannot be set too")
        table[name] = value
    return tables


def dotted(tables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in tables.items():
        fields |= dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return fields


def spelled(value: Any) -> str:
    """One spelling, so that 1 and 1.0 are one value."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
