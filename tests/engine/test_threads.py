import gc
import signal
import threading
import weakref

import pytest

from pz_gridworlds.engine.runtime.threads import in_parallel

from ..helpers import make_batch, wait_until


def test_shares_run_side_by_side_and_keep_their_order():
    everyone = threading.Barrier(4, timeout=30)

    def work(share, offset):
        everyone.wait()
        return share + offset

    assert in_parallel(work, 4, 10) == [10, 11, 12, 13]


@pytest.mark.parametrize("failing", [0, 2])
def test_an_error_reaches_the_caller_once_all_shares_have_ended(failing):
    has_failed, ended = threading.Event(), set()

    def work(share):
        if share == failing:
            has_failed.set()
            raise KeyError(share)
        assert has_failed.wait(30)
        threading.Event().wait(0.05)
        ended.add(share)

    with pytest.raises(KeyError, match=str(failing)):
        in_parallel(work, 3)
    assert ended == {0, 1, 2} - {failing}
    assert in_parallel(abs, 3) == [0, 1, 2]


def test_an_idle_thread_keeps_no_batch_alive():
    batch = make_batch("lasertag", 8, num_threads=2)
    batch.reset(seed=0)
    remains = weakref.ref(batch)
    del batch
    wait_until(lambda: (gc.collect(), remains())[1] is None)


def test_ctrl_c_while_waiting_leaves_no_worker_behind():
    main, ended = threading.main_thread(), []
    is_waiting = threading.Event()

    def work(share):
        if share == 0:
            return is_waiting.set()
        is_waiting.wait(30)
        threading.Event().wait(0.1)
        signal.pthread_kill(main.ident, signal.SIGINT)
        threading.Event().wait(0.2)
        return ended.append(share)

    with pytest.raises(KeyboardInterrupt):
        in_parallel(work, 2)
    assert ended == [1]


@pytest.mark.parametrize("call", ["step", "reset", "set_options", "state"])
def test_a_second_thread_is_refused(call):
    errors = []

    def intrude():
        try:
            getattr(batch, call)(*[actions] * (call == "step"))
        except RuntimeError as error:
            errors.append(str(error))

    def slow_policy(observation):
        if not errors and threading.current_thread() is threading.main_thread():
            intruder = threading.Thread(target=intrude)
            intruder.start()
            intruder.join()
        return 0

    batch = make_batch("lasertag", 2, bots={"agent_1": slow_policy})
    batch.reset(seed=0)
    actions = batch.sample_actions()
    batch.step(actions)
    assert "Another thread" in errors[0]
