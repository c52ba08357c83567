"""A table of the classes that a config or an option can name, such as models or metrics."""

import pkgutil
from typing import Generic, TypeVar

from catjax.errors import CatjaxError

Kind = TypeVar("Kind")


class Registry(Generic[Kind]):
    """Maps names to classes, and imports each class only when it is looked up.

    `places` maps each name to "module:Class". `what`, such as "metric", is for error messages.
    """

    def __init__(self, what: str, places: dict[str, str]) -> None:
        self._what, self.places = what, places

    def __getitem__(self, name: str) -> type[Kind]:
        if name not in self.places:
            raise CatjaxError(f"unknown {self._what} {name!r}; there are {', '.join(self.places)}")
        return pkgutil.resolve_name(self.places[name])
