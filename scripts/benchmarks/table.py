"""The rows of the table, and their targets."""
from dataclasses import dataclass

from .measure import Cost

COLUMNS = ["work", "size", "way in", "bip", "peak memory", "peer", "its time", "ratio", "target", "miss"]
HEADER = f"| {' | '.join(COLUMNS)} |\n" + "| --- " * len(COLUMNS) + "|"
LIBRARY, RUN, SUBMIT = "library", "`bipctl run`", "`submit`"


@dataclass
class Row:
    work: str
    size: str
    way: str
    ours: Cost | None  # None if the case failed
    peer: str = ""
    theirs: Cost | None = None
    least: float = 2  # the least ratio allowed, or 0 for none
    limit: tuple[str, bool] = ("", True)  # a further target, and whether it is met
    wall: bool = False  # whether wall times count instead of CPU times

    def seconds(self, cost: Cost) -> float:
        return cost.wall if self.wall else cost.cpu

    def ratio(self) -> float:
        return self.seconds(self.theirs) / self.seconds(self.ours)

    def met(self) -> bool:
        return bool(self.ours) and self.limit[1] and (not self.theirs or self.ratio() >= self.least)

    def markdown(self) -> str:
        def time(cost):
            return cost and duration(self.seconds(cost)) + " wall" * self.wall

        targets = filter(None, [self.theirs and self.least and f"{self.least:,g}", self.limit[0]])
        cells = [self.work, self.size, self.way, time(self.ours), self.ours and f"{self.ours.megabytes:,.0f} MB",
                 self.peer, time(self.theirs), self.theirs and figure(self.ratio()), "; ".join(targets),
                 not self.met() and ("MISSED" if self.ours else "FAILED")]
        return f"| {' | '.join(cell or '' for cell in cells)} |"


def figure(x: float) -> str:
    """Rounds to three digits."""
    return f"{float(f'{x:.3g}'):,.12g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def under(cost: Cost, megabytes: int) -> tuple[str, bool]:
    return f"under {megabytes:,} MB", cost.megabytes < megabytes


def within(cost: Cost, seconds: float) -> tuple[str, bool]:
    return f"under {duration(seconds)}", cost.wall < seconds


def shape(*sides: int) -> str:
    return " × ".join(f"{side:,}" for side in sides)
