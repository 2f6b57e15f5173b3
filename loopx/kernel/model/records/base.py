"""What all stored shapes share. A record's first field is its key in its ledger."""

from dataclasses import dataclass, field
from typing import ClassVar, TypeVar, dataclass_transform

V = TypeVar("V", bound="Value")


class Value:
    """Generating these three for each class would take a twentieth of a command's time."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(kind: type[V]) -> type[V]:
    kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass writes one, slowly
    return dataclass(frozen=True, eq=False, repr=False)(kind)


class Record(Value):
    ledger: ClassVar[str]

    @property
    def key(self) -> str:
        return str(next(iter(vars(self).values())))
