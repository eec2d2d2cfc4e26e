import gc
import threading
import weakref

import pytest

from pz_gridworlds.engine.threads import in_parallel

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
