"""A fault in Numba's lists, repaired on import. It corrupts memory under sound rules."""

from typing import Any

from numba.cpython.listobj import ListInstance

_move = ListInstance.move


def _move_and_clear(self: Any, into: Any, source: Any, count: Any) -> None:
    """`pop(0)` leaves a second reference in the slot that it vacates, which the next `append` would free."""
    _move(self, into, source, count)
    builder = self._builder
    with builder.if_then(builder.icmp_signed("<", into, source)):
        self.zfill(builder.add(into, count), builder.add(source, count))


ListInstance.move = _move_and_clear
