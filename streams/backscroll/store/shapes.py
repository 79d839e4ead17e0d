"""What the stored shapes share: how they are copied, and written and read as JSON.

They are msgspec's structs: as pydantic models, they took a quarter of intake's time.
"""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from msgspec import Struct, json, structs

from backscroll.model.clock import Stamp
from backscroll.store.interface import Kind, Token


class Shape(Struct, omit_defaults=True):
    # Defaults are compared by identity. A memory's JSON is hashed, so its own must be None, 0 or empty.

    def replace(self, **changes: object) -> Self:
        return structs.replace(self, **changes)

    @classmethod
    def fields_of(cls, shape: "Shape") -> dict[str, Any]:
        """The part of a shape that it has from this class."""
        return {name: getattr(shape, name) for name in cls.__struct_fields__}


class Record(Shape, kw_only=True):
    """A shape that is a document of its own."""

    kind: ClassVar[Kind]

    # A struct takes fields from one base only, so each line of descent declares these again.
    if TYPE_CHECKING:
        id: str
        accepted: Stamp = ""
        """A deletion of its session, profile or namespace covers the record unless this is later."""
        token: Token | None = None
        """As last read or written; None if it is new. It is not stored."""

    @property
    def position(self) -> str:
        return self.id

    @classmethod
    def from_json(cls, text: str) -> Self:
        return json.decode(text, type=cls)

    def to_json(self) -> str:
        return json.encode(self.replace(token=None) if self.token else self).decode()


class PlainRecord(Record, kw_only=True):
    """A record with no other base."""

    id: str
    accepted: Stamp = ""
    token: Token | None = None
