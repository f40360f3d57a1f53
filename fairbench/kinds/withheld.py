"""A stand-in for a value that a method must not use. Zeros in its place would give wrong results in silence."""

from typing import Any, NoReturn

from numpy.lib.mixins import NDArrayOperatorsMixin

from fairbench.support.errors import FitError


class Withheld(NDArrayOperatorsMixin):
    """It can be passed on, and any use of it raises a FitError with this message."""

    def __init__(self, message: str) -> None:
        self._message = message

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise FitError(self._message)

    __array__ = __array_ufunc__ = __array_function__ = _refuse
    __bool__ = __float__ = __index__ = __iter__ = __getitem__ = __hash__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # libraries ask for these to find out what kind of thing it is
            raise AttributeError(name)
        self._refuse()


class WithheldGroups(Withheld):
    """The groups of some rows. Their number is no secret."""

    def __init__(self, method: str, n_rows: int) -> None:
        super().__init__(f"{method} reads groups to decide, so its class must set needs_group = True")
        self.shape, self.size = (n_rows,), n_rows

    def __len__(self) -> int:
        return self.size


# torch refuses it by its type, without reading it, and quotes this name.
WithheldGroups.__name__ = "groups, which a method gets only if its class sets needs_group = True"
