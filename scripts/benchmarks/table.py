"""The tables, their targets, and the list of what misses them."""
from dataclasses import dataclass, field
from pathlib import Path

from .measure import Cost

LIBRARY, RUN, SUBMIT, BIP = "library", "`bipctl run`", "`submit`", "bip"
# The least ratio to the fastest peer: in general, for one dense factorisation or product, and for one QR.
TWICE, DENSE, QR = 2, 0.9, 0.75


@dataclass
class Limit:
    """A target of a cell's own. It is missed if excess, the measured value over the allowed one, is above 1."""
    text: str
    excess: float


@dataclass
class Cell:
    ours: Cost
    theirs: Cost | None = None
    least: float = TWICE  # the least ratio allowed, or 0 for none
    limits: list[Limit] = field(default_factory=list)
    wall: bool = False  # whether wall times count instead of CPU times

    def seconds(self, cost: Cost) -> float:
        return cost.wall if self.wall else cost.cpu

    def ratio(self) -> float:
        return self.seconds(self.theirs) / self.seconds(self.ours)

    def time(self, cost: Cost) -> str:
        return duration(self.seconds(cost)) + " wall" * self.wall

    def broken(self) -> list[Limit]:
        behind = [Limit(f"{self.least:,g} times the peer, at {figure(self.ratio())}", self.least / self.ratio())] if self.theirs else []
        return [limit for limit in behind + self.limits if limit.excess > 1]

    def markdown(self) -> str:
        text = f"{self.time(self.ours)}, {self.ours.megabytes:,.0f} MB" + (f", {figure(self.ratio())}×" if self.theirs else "")
        return f"**{text}**" if self.broken() else text


@dataclass
class Line:
    """Some work at one size. It has a cell for each way in, or the reason why there is none."""
    work: str
    size: str
    cells: dict[str, Cell | Exception]
    peer: str = ""
    study: Path | None = None

    def measured(self) -> dict[str, Cell]:
        return {way: cell for way, cell in self.cells.items() if isinstance(cell, Cell)}

    def peer_text(self) -> str:
        times = dict.fromkeys(cell.time(cell.theirs) + f", {cell.theirs.megabytes:,.0f} MB" * bool(cell.theirs.megabytes)
                              for cell in self.measured().values() if cell.theirs)
        return f"{self.peer}: {'; '.join(times)}" if times else ""

    def targets(self) -> str:
        """Names those that are not the usual one."""
        ratios = dict.fromkeys(f"{cell.least:,g}×" if cell.least else "none" for cell in self.measured().values() if cell.theirs)
        limits = dict.fromkeys(limit.text for cell in self.measured().values() for limit in cell.limits)
        return "; ".join([*(ratios if list(ratios) != [f"{TWICE}×"] else []), *limits])

    def misses(self, case: str) -> list["Miss"]:
        failures = [Miss.failure(self, case, f"{way}: {cell}") for way, cell in self.cells.items() if isinstance(cell, Exception)]
        broken = [(limit.excess, f"{way} misses {limit.text}") for way, cell in self.measured().items() for limit in cell.broken()]
        return failures + ([Miss(max(broken)[0], self, case, "; ".join(text for _, text in broken))] if broken else [])


def single(work: str, size: str, ours: Cost, peer: str = "", theirs: Cost | None = None, **targets) -> Line:
    """Returns a line of PARTS."""
    return Line(work, size, {BIP: Cell(ours, theirs, **targets)}, peer)


@dataclass(frozen=True)
class Table:
    title: str
    ways: tuple[str, ...]

    def head(self) -> str:
        columns = ["work", "size", *self.ways, "peer", "target"]
        return f"### {self.title}\n\n{row(columns)}\n{row(['---'] * len(columns))}"

    def markdown(self, line: Line) -> str:
        cells = {way: "**failed**" for way in line.cells} | {way: cell.markdown() for way, cell in line.measured().items()}
        return row([line.work, line.size, *(cells.get(way, "") for way in self.ways), line.peer_text(), line.targets()])


STUDIES = Table("Studies", (LIBRARY, RUN, SUBMIT))
COMMANDS = Table("Commands", ("coordinator", "`status`", "`list`", "`query`", "`result`", "`export`", "`report`"))
PARTS = Table("Parts", (BIP,))


@dataclass
class Miss:
    excess: float
    line: Line
    case: str
    text: str

    @staticmethod
    def failure(line: Line, case: str, fault: object) -> "Miss":
        return Miss(float("inf"), line, case, " ".join(str(fault).split())[:300])

    def markdown(self) -> str:
        kept = f" ({self.line.study})" if self.line.study else ""
        return row([f"`{self.case}`", self.line.size, "failed" if self.excess == float("inf") else figure(self.excess), self.text + kept])


def summary(misses: list[Miss]) -> str:
    if not misses:
        return "Every target is met."
    worst_first = sorted(misses, key=lambda miss: -miss.excess)
    return "\n".join(["### Misses\n", row(["case", "size", "short by a factor of", "what"]), row(["---"] * 4), *(miss.markdown() for miss in worst_first)])


def row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def figure(x: float) -> str:
    """Rounds to three digits."""
    return f"{float(f'{x:.3g}'):,.12g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def under(cost: Cost, megabytes: int) -> Limit:
    return Limit(f"under {megabytes:,} MB", cost.megabytes / megabytes)


def within(cost: Cost, seconds: float, what: str) -> Limit:
    return Limit(f"{what} in {duration(seconds)}", cost.wall / seconds)


def shape(*sides: int) -> str:
    return " × ".join(f"{side:,}" for side in sides)
