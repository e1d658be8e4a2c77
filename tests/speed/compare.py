"""The table that sets Sylvite beside Salt."""

from collections.abc import Iterator

from . import workloads
from .processes import Sample
from .report import Row, duration

COLUMNS = ["Workload", "Salt", "Sylvite", "Ratio", "Target", "Met"]
CFENGINE_TARGET = 8
MINION_RSS_MB = 10


def rows(name: str, conditions: workloads.Conditions) -> Iterator[Row]:
    sides = workloads.measure(name, conditions)
    ours = sides["sylvite"]
    yield beside(f"`{name}`", sides.get("salt"), ours, workloads.WORKLOADS[name].target)
    if "cfengine" in sides:
        yield beside(f"`{name}`, CFEngine for Salt", sides["cfengine"], ours, CFENGINE_TARGET)
    if name == "minion-memory":
        salts = f"{sides['salt']['rss_mb']:.1f} MB" if "salt" in sides else ""
        cells = [f"`{name}`, RSS", salts, f"{ours['rss_mb']:.1f} MB", "", f"{MINION_RSS_MB} MB"]
        yield Row(cells, ours["rss_mb"] < MINION_RSS_MB, sides)


def beside(title: str, theirs: Sample | None, ours: Sample, target: int) -> Row:
    figure = "seconds" if "seconds" in ours else "pss_mb"

    def show(sample: Sample) -> str:
        return duration(sample[figure]) if figure == "seconds" else f"{sample[figure]:.1f} MB"

    if theirs is None:
        return Row([title, "", show(ours), "", f"{target}×"], None, {"sylvite": ours})
    ratio = theirs[figure] / ours[figure]
    cells = [title, show(theirs), show(ours), f"{ratio:.0f}×", f"{target}×"]
    return Row(cells, ratio >= target, {"other": theirs, "sylvite": ours})
