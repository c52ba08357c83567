"""Whatever tasks await, each gets its own results, and calls to one function are batched."""

from hypothesis import given
from hypothesis import strategies as st

from catjax.decoding.batching import Call, gather, run, take_all

# A number is one call, a list is a sequence of steps, and a tuple is a set of concurrent ones.
STEPS = st.recursive(st.integers(0, 9), lambda x: st.lists(x, max_size=3) | st.tuples(x, x))


def square(queue):
    return ((call, call.item**2) for call in reversed(take_all(queue)))


def negate(queue):
    while queue:  # It also takes the calls that arrive meanwhile.
        call = queue.pop()
        yield call, -call.item


async def task(step):
    if isinstance(step, int):
        return await Call(square if step % 2 else negate, step)
    return (
        await gather(map(task, step)) if isinstance(step, tuple) else [await task(x) for x in step]
    )


def expected(step):
    if isinstance(step, int):
        return step**2 if step % 2 else -step
    return list(map(expected, step))


@given(st.lists(STEPS, max_size=6), st.integers(1, 4))
def test_results_equal_those_of_plain_calls(steps, window):
    assert list(run(map(task, steps), window)) == list(map(expected, steps))


def test_only_a_window_of_tasks_is_in_progress_and_its_calls_share_a_batch():
    batches = []

    def echo(queue):
        batches.append([call.item for call in queue])
        return ((call, call.item) for call in take_all(queue))

    async def one(number):
        return await Call(echo, number)

    results = run(map(one, range(7)), window=3)
    assert next(results) == 0 and batches == [[0, 1, 2]]
    assert list(results) == [1, 2, 3, 4, 5, 6] and batches == [[0, 1, 2], [3, 4, 5], [6]]
