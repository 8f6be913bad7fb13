"""The peers' stopwatch."""
import time
from contextlib import contextmanager

# A short call is repeated for so many seconds.
SHORT = 0.05
# The CPU time of each block that has run under `shortened`.
shortened_times: list[float] = []


def warm(f) -> float:
    """Returns the CPU time of a call that has been made before."""
    calls, start = 0, time.process_time()
    while (spent := time.process_time() - start) < SHORT or not calls:
        batch = 1 + calls // 4  # reading the clock takes as long as the shortest calls
        for _ in range(batch):
            f()
        calls += batch
    return spent / calls


@contextmanager
def shortened():
    """Marks work of which only a sample is done. The case scales its time up, and no other."""
    start = time.process_time()
    yield
    shortened_times.append(time.process_time() - start)
