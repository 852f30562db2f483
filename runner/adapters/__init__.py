"""An adapter for each test framework."""

from framework import Framework

from .catch2 import Catch2
from .command import Script
from .ctest import CTest
from .gtest import GoogleTest
from .pytest import Pytest

FRAMEWORKS: dict[str, type[Framework]] = {
    "catch2": Catch2,
    "command": Script,
    "ctest": CTest,
    "gtest": GoogleTest,
    "pytest": Pytest,
}
