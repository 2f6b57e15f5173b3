"""What all stored shapes share. A record's first field is its key in its ledger."""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, dataclass_transform

V = TypeVar("V", bound="Value")


class Value:
    """A frozen dataclass. Generating these methods for each would take a sixth of a command."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _defaults: ClassVar[dict[str, object]]
    _unset: ClassVar[dict[str, Callable[[], object] | None]]
    """The fields with no plain default, and the factory of each that has one."""

    def __init__(self, *values: object, **named: object) -> None:
        own = vars(self)
        own.update(self._defaults)
        own.update(zip(self._defaults, values, strict=False), **named)
        for name, factory in self._unset.items():
            if own[name] is MISSING:
                if factory is None:
                    raise TypeError(f"{type(self).__name__} needs {name}")
                own[name] = factory()
        if len(own) > len(self._defaults):
            raise TypeError(f"{type(self).__name__} has no field {[*own][-1]}")

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(name)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(kind: type[V]) -> type[V]:
    kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass writes one, slowly
    every = fields(dataclass(init=False, eq=False, repr=False)(kind))
    kind._defaults = {one.name: one.default for one in every}
    kind._unset = {
        one.name: None if one.default_factory is MISSING else one.default_factory
        for one in every
        if one.default is MISSING
    }
    return kind


if TYPE_CHECKING:  # so that the names and types of the changes are checked
    from dataclasses import replace as replace
else:

    def replace(value, /, **changes):
        """As that of dataclasses, which would be a seventh of a claim's time under the lock."""
        copy = object.__new__(type(value))
        vars(copy).update(vars(value), **changes)
        if len(vars(copy)) > len(value._defaults):
            raise TypeError(f"{type(value).__name__} has no field {[*vars(copy)][-1]}")
        return copy


class Record(Value):
    ledger: ClassVar[str]

    @property
    def key(self) -> str:
        return str(next(iter(vars(self).values())))
