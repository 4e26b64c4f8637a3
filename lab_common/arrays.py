"""The array type of every signature. Docstrings give the shapes; samples are always rows."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
