"""Choose a fit's thread count by timing it. The count never changes a result.

Threads that wait for each other at every step are slower than one if the network is tiny, or if
another thread wants a core: then all wait out its time slice. So each count keeps an account of
the time that it saves against the best other, and gives way when that falls too far behind. A
count that gave way is tried again soon, and then ever more rarely while it goes on losing.
"""

from ...support.threads import idle_cores

# In seconds. Python regains control, and so hears Ctrl-C, after each slice of work.
_SHORTEST_SLICE, _LONGEST_SLICE = 0.0003, 0.01
# How long a count waits for its next trial. Each lost trial multiplies the wait.
_SHORTEST_WAIT, _LONGEST_WAIT, _BACKOFF = 0.002, 0.5, 4
# A first trial that may well lose waits until the fit is long enough to afford it. That is one of
# fewer threads, or of steps so quick that threads would mostly wait for each other.
_FIRST_WAIT, _QUICK_STEP = 0.015, 10e-6
# Helpers start slowly, so they may fall behind by a share of the fit's time, within these limits.
_LEAST_GRACE, _MOST_GRACE, _GRACE_SHARE = 0.0002, 0.003, 0.04
_MOST_LEAD = 0.002  # Time saved earlier makes up for a brief stall, but not for a lasting one.
# A trial of fewer threads takes a whole slow step, so it waits for the time of this many.
_STEPS_A_TRIAL = 100
# Even with no idle core a trial comes this often, since the others' work may have low priority.
_WAIT_WHILE_BUSY = 0.25


class Pacer:
    """Says how many threads should take the next slice of rows, and how long it should be."""

    def __init__(self, most_threads: int, step_rows: int) -> None:
        powers = (2**power for power in range(most_threads.bit_length()))
        self.counts = sorted({most_threads, *powers}, reverse=True)
        self._clock = 0.0  # Seconds of work so far.
        self._wasted = 0.0  # Seconds that lost trials have cost.
        self._pace: dict[int, float] = {}  # Seconds a row, when each count last ran.
        self._last_used = dict.fromkeys(self.counts, 0.0)
        self._wait = dict.fromkeys(self.counts, _FIRST_WAIT)
        self._step_rows = step_rows
        self._begin(1)

    def _begin(self, threads: int) -> None:
        self._threads, self._slice = threads, _SHORTEST_SLICE
        # Seconds saved since this count began; and the same, but never more than _MOST_LEAD.
        self._saved = self._lead = 0.0
        self._is_cold = threads > 1 and threads not in self._pace

    def next_slice(self) -> tuple[int, int | None]:
        """The thread count, and the rows that it should take; None while no pace is known."""
        if not self._pace:
            return 1, None
        if self._slice > _SHORTEST_SLICE and (rival := self._due_for_trial()):
            self._begin(rival)
        if self._is_cold:
            return self._threads, self._step_rows
        return self._threads, int(self._slice / min(self._pace.values())) + 1

    def _due_for_trial(self) -> int | None:
        for count in self.counts:
            rested = self._clock - self._last_used[count]
            if count == self._threads or rested < self._wait[count]:
                continue
            if count < self._threads:
                slower_step = self._pace[self._threads] * self._step_rows * self._threads / count
                if rested > _STEPS_A_TRIAL * slower_step:
                    return count
            elif rested > _WAIT_WHILE_BUSY or idle_cores() >= count - self._threads:
                return count
        return None

    def record(self, rows: int, seconds: float, rows_left: int) -> None:
        """Learn from the slice that `next_slice` last asked for."""
        threads = self._threads
        self._clock += seconds
        if self._is_cold:  # Helpers had to wake, and to touch their memory, so this proves nothing.
            self._is_cold = False
            return
        if not self._pace:
            is_quick = seconds / rows * self._step_rows < _QUICK_STEP
            self._wait[self.counts[0]] = is_quick * max(_FIRST_WAIT - seconds / rows * rows_left, 0)
        self._last_used[threads], self._pace[threads] = self._clock, seconds / rows
        self._slice = min(3 * self._slice, _LONGEST_SLICE)
        others = [count for count in self._pace if count != threads]
        if not others:
            return
        rival = min(others, key=self._pace.__getitem__)
        saved = rows * self._pace[rival] - seconds
        self._saved, self._lead = self._saved + saved, min(self._lead + saved, _MOST_LEAD)
        fit_seconds = self._clock + rows_left * self._pace[rival]
        grace = min(max(_GRACE_SHARE * fit_seconds - self._wasted, _LEAST_GRACE), _MOST_GRACE)
        if self._lead < -grace * (threads > rival):
            longer = min(_BACKOFF * max(self._wait[threads], _SHORTEST_WAIT), _LONGEST_WAIT)
            self._wait[threads] = _SHORTEST_WAIT if self._saved > 0 else longer
            self._wasted -= min(self._saved, 0)
            self._begin(rival)
        elif self._lead < 0:
            self._slice = 2 * _SHORTEST_SLICE  # Keep a close watch.
