"""What the sections of a task share."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

MAX_OBJECTS = 128
MAX_LENGTH = 100_000

Coordinate = Annotated[float, Field(ge=-MAX_LENGTH, le=MAX_LENGTH)]
Length = Annotated[float, Field(ge=1e-3, le=MAX_LENGTH)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Coordinate, Coordinate]
Places = Annotated[tuple[Point, ...], Field(max_length=MAX_OBJECTS)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # A study is known by its task's fields. So one that is added later is left out while it is not in use.
    optional: ClassVar[tuple[str, ...]] = ()

    @model_serializer(mode="wrap")
    def _without_unused(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialise(self).items() if value or name not in self.optional}


def merged(fields: Any, changes: Any) -> Any:
    if isinstance(fields, dict) and isinstance(changes, dict):
        return fields | {name: merged(fields.get(name), value) for name, value in changes.items()}
    return changes
