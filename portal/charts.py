"""What a view hands to {% chart %}."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["blue", "green", "yellow", "orange", "red", "purple", "grey"]


@dataclass
class Series:
    label: str
    data: Sequence[float | None]
    tone: Tone = "blue"


@dataclass
class Chart:
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    kind: Literal["bar", "line"] = "bar"
    stacked: bool = False
    unit: str = ""
