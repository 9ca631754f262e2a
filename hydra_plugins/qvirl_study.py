"""A Hydra sweeper that joins the parts of a study, and ends by listing every job that failed."""

from collections.abc import Mapping, Sequence
from typing import Any

from hydra._internal.core_plugins import basic_sweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException
from hydra.plugins.launcher import Launcher


class StudySweeper(basic_sweeper.BasicSweeper):
    """Each part is a list of overrides, as after `-m`. The command line's own apply to them all."""

    def __init__(
        self,
        parts: Mapping[str, Sequence[str]],
        only: Sequence[str] | None,
        params: dict[str, str] | None,
    ) -> None:
        super().__init__(max_batch_size=None, params=params)
        names = [only] if isinstance(only, str) else list(only or parts)
        if unknown := [name for name in names if name not in parts]:
            raise HydraException(f"this study has no part {unknown[0]}, only {', '.join(parts)}")
        self._parts = [list(parts[name]) for name in names] or [[]]

    def setup(self, **arguments: Any) -> None:
        super().setup(**arguments)
        self.launcher = _Reporting(self.launcher)  # type: ignore

    def split_arguments(  # type: ignore[override]
        self, overrides: list[Override], max_batch_size: int | None
    ) -> list[list[list[str]]]:
        """One batch of every job, so that a failure in one part stops no other."""
        parser, jobs = OverridesParser.create(), []
        for part in self._parts:
            jobs += super().split_arguments([*parser.parse_overrides(part), *overrides], None)[0]
        return [[list(job) for job in dict.fromkeys(map(tuple, jobs))]]


class _Reporting:
    """Hydra would raise the first failure alone."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    def launch(self, jobs: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        try:
            returns = self._launcher.launch(jobs, initial_job_idx)
        except RuntimeError as error:
            raise HydraException(
                f"the launcher failed: {error}\nJobs on a cluster may still be running. No "
                "finished result is lost, and the same command does the rest"
            ) from error
        failures = [
            f"  {' '.join(job)}\n    {outcome._return_value}"
            for job, outcome in zip(jobs, returns, strict=True)
            if outcome.status != JobStatus.COMPLETED
        ]
        if failures:
            headline = f"{len(failures)} of {len(jobs)} jobs failed:"
            raise HydraException("\n".join([headline, *failures]))
        return returns
