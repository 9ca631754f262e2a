"""A Hydra sweeper for studies, which are made of parts that sweep different things."""

from collections.abc import Mapping, Sequence

from hydra._internal.core_plugins import basic_sweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException


class StudySweeper(basic_sweeper.BasicSweeper):
    """Each part is a list of overrides, as after `-m`. The command line's own apply to them all."""

    def __init__(self, parts: Mapping[str, Sequence[str]], only: Sequence[str] | None) -> None:
        super().__init__(max_batch_size=None)
        names = [only] if isinstance(only, str) else list(only or parts)
        if unknown := [name for name in names if name not in parts]:
            raise HydraException(f"this study has no part {unknown[0]}, only {', '.join(parts)}")
        self._parts = [list(parts[name]) for name in names]

    def split_arguments(  # type: ignore[override]
        self, overrides: list[Override], max_batch_size: int | None
    ) -> list[list[list[str]]]:
        """One batch of every job, so that a failure in one part stops no other."""
        parser, jobs = OverridesParser.create(), []
        for part in self._parts:
            jobs += super().split_arguments([*parser.parse_overrides(part), *overrides], None)[0]
        return [jobs]
