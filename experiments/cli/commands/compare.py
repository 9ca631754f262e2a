"""`qvirl compare`: the distance between two runs' posteriors."""

from pathlib import Path

from experiments.evaluation.distances import distances
from experiments.reports.results.measures import format_metrics
from experiments.runs.folder import RunFolder
from experiments.runs.saved import load_policy
from experiments.tasks.data.demonstrations import Demonstrations
from qvirl import InputError
from qvirl.storage import load_model


def main(run: Path, reference: Path) -> None:
    folders = RunFolder(run), RunFolder(reference)
    hashes = {folder.read_result()["provenance"]["demonstrations_hash"] for folder in folders}
    if len(hashes) > 1 or None in hashes:
        raise InputError("the two runs must be fits to the same demonstrations")
    demos: Demonstrations = load_model(folders[1].demonstrations)
    if demos.held_out is None:
        raise InputError(f"{reference} held out no demonstrations to compare on")
    policy, other = map(load_policy, folders)
    if not (metrics := distances(policy, other, demos.held_out)):
        raise InputError("the two methods have no posterior in common")
    print(format_metrics(metrics))
