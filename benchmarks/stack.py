"""A cell of Stack beside a tuned cell of release 0.1.0's MCUL, on the first fold at 10% missing."""

from benchmarks.harness import ROOT, header, release, row, timed_cells

DATASETS = "medical", "stackex-chess", "corel16k001", "stackex-cs"


def main() -> None:
    with release() as folder:
        released = timed_cells(folder, DATASETS, {"mcul": {}}, [0.1]).seconds
    stack = timed_cells(ROOT, DATASETS, {"stack": {}}, [0.1]).seconds
    header("Dataset", "Stack, seconds", "Tuned MCUL of the release", "Share")
    for name, ours, theirs in zip(DATASETS, stack, released, strict=True):
        row(name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}")
