"""How a fit chooses its thread count, on a simulated clock; how threads start, move and stop."""

import os
import subprocess
import sys
import threading

import pytest
from conftest import python

from steepest.engine.threads.team import Team
from steepest.support.threads import current_core, idle_cores, keep_off_core, leave_core, share_out

ROW = 1e-6  # Seconds, on one thread.


@pytest.fixture
def simulate(monkeypatch):
    """The seconds that a fit takes, given ``seconds(threads, rows, clock)`` for each slice."""

    def run(rows, seconds, idle=lambda clock: 1, most_threads=2, step_rows=100):
        clock = [0.0]

        def call(work, position, stop, threads):
            clock[0] += seconds(threads, stop - position, clock[0])
            return stop

        monkeypatch.setattr("steepest.engine.threads.team.time.perf_counter", lambda: clock[0])
        monkeypatch.setattr("steepest.engine.threads.pacing.idle_cores", lambda: idle(clock[0]))
        with Team(most_threads, step_rows, work_a_row=30_000) as team:
            team._call = call
            team.run(None, rows, lambda position: None)
        return clock[0]

    return run


@pytest.mark.parametrize("rows", [10_000, 100_000, 3_000_000])
@pytest.mark.parametrize("paces", [{2: 0.55}, {2: 1.5}, {2: 0.55, 4: 0.3}])
def test_a_fit_takes_little_longer_than_on_its_best_fixed_count(simulate, rows, paces):
    paces = {1: 1} | paces
    taken = simulate(rows, lambda n, rows, _: rows * ROW * paces[n], lambda _: 3, max(paces))
    assert taken < 1.1 * rows * ROW * min(paces.values())


def test_a_count_between_the_least_and_the_most_is_found(simulate):
    paces = {1: 1, 2: 0.55, 4: 0.4, 8: 0.9}
    taken = simulate(2_000_000, lambda n, rows, _: rows * ROW * paces[n], lambda _: 7, 8)
    assert taken < 1.1 * 2 * paces[4]


def test_no_helper_is_tried_until_a_spinning_thread_gives_up_its_core(simulate):
    def seconds(threads, rows, clock):
        assert threads == 1 or clock > 0.1
        return rows * ROW / threads

    assert simulate(500_000, seconds, idle=lambda clock: clock > 0.1) < 1.1 * (0.1 + 0.4 / 2)


@pytest.mark.parametrize(("pace", "best"), [(3, 1), (0.5, 0.5)])
def test_a_core_that_always_looks_busy_is_tried_now_and_then(simulate, pace, best):
    def seconds(threads, rows, clock):
        return rows * ROW * (pace if threads == 2 else 1)

    assert simulate(5_000_000, seconds, idle=lambda clock: 0) < 1.1 * 5 * best


def test_one_long_stall_does_not_leave_the_fit_on_one_thread(simulate):
    stalls = [0.05]

    def seconds(threads, rows, clock):
        return rows * ROW / threads + (
            stalls.pop() if threads == 2 and stalls and clock > 0.05 else 0
        )

    assert simulate(1_000_000, seconds) < 1.05 * (0.5 + 0.05) and not stalls


def test_a_neighbour_that_arrives_midway_is_noticed(simulate):
    def seconds(threads, rows, clock):
        return rows * ROW * (1 if threads == 1 else 0.5 if clock < 0.5 else 4)

    assert simulate(3_000_000, seconds) < 1.1 * (0.5 + 2)


def test_helpers_are_not_judged_by_their_cold_start(simulate):
    warm_rows = [0]

    def seconds(threads, rows, clock):
        cold = min(rows, max(3500 - warm_rows[0], 0))
        warm_rows[0] = warm_rows[0] + rows if threads == 2 else 0
        return ROW * (rows if threads == 1 else 1.5 * cold + 0.6 * (rows - cold))

    assert simulate(200_000, seconds) < 1.1 * 0.2 * 0.6


def test_a_team_finishes_when_a_step_overshoots_its_slice():
    team, reached = Team(1, 500, work_a_row=2_000_000), []
    team._call = lambda work, position, stop, threads: reached.append(position + 500) or reached[-1]
    team.run(None, 1000, lambda position: None)
    assert reached == [500, 1000]


needs_two_linux_cores = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2,
    reason="Only Linux says which core a thread is on.",
)


@needs_two_linux_cores
def test_leaving_a_core_moves_the_thread_and_then_frees_it(monkeypatch):
    permitted, core, visited = os.sched_getaffinity(0), current_core(), []
    set_affinity = os.sched_setaffinity

    def watched(thread, cores):
        set_affinity(thread, cores)
        visited.append(current_core())

    monkeypatch.setattr(os, "sched_setaffinity", watched)
    monkeypatch.setattr("steepest.support.threads.current_core", lambda: core)
    leave_core(core)
    assert visited[0] != core and os.sched_getaffinity(0) == permitted


@needs_two_linux_cores
def test_a_helper_is_kept_off_a_core_and_its_starter_is_not():
    permitted, core, done = os.sched_getaffinity(0), current_core(), threading.Event()
    helper = threading.Thread(target=done.wait)
    helper.start()
    keep_off_core(core, helper)
    helpers_cores = os.sched_getaffinity(helper.native_id)
    done.set()
    helper.join()
    assert (helpers_cores, os.sched_getaffinity(0)) == (permitted - {core}, permitted)


@needs_two_linux_cores
def test_a_spinning_process_is_not_counted_among_the_idle_cores():
    command = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as spinner:
        try:
            spinner.stdout.readline()
            assert idle_cores() <= os.cpu_count() - 2
        finally:
            spinner.kill()


def test_shared_work_keeps_its_order_and_an_error_stops_the_rest():
    assert share_out(lambda part: part**2, range(50), 3) == [part**2 for part in range(50)]
    failed, begun = threading.Event(), []

    def work(part):
        begun.append(part)
        if part == 1:
            raise KeyError(part)
        assert failed.wait(60)

    with pytest.raises(KeyError):
        share_out(work, range(50), 2, failed)
    assert sorted(begun) == [0, 1]


OUTLIVING = """
import threading
from steepest.engine.threads.team import Team
from steepest.support.threads import share_out

def later():
    threading.main_thread().join()
    seen = set()
    with Team(2, 1, 1) as team:
        team._start_helpers(1)
        team._call(lambda *arguments: seen.add(arguments[3]), 0, 1, 2)
    print(sorted(seen), share_out(abs, [-1, -2, -3], 2))

threading.Thread(target=later).start()
"""


def test_threads_still_start_after_the_main_one_has_ended():
    assert python(OUTLIVING).stdout == "[0, 1] [1, 2, 3]\n"


# A KeyboardInterrupt that is raised in this callback of LLVM's is lost.
INTERRUPTED = """
import signal, numpy as np
from numba.core.codegen import JITCodeLibrary

hook = JITCodeLibrary._object_compiled_hook
def interrupting(*given):
    signal.raise_signal(signal.SIGINT)
    return hook(*given)
JITCodeLibrary._object_compiled_hook = interrupting
from steepest.engine import shuffle
try:
    shuffle(np.arange(9000), np.random.RandomState(0))
except KeyboardInterrupt:
    print("interrupted", signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""


def test_ctrl_c_while_compiling_is_a_keyboard_interrupt(tmp_path):
    result = python(INTERRUPTED, NUMBA_CACHE_DIR=str(tmp_path))
    assert result.stdout == "interrupted True\n" and "Traceback" not in result.stderr
