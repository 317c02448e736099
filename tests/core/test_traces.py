import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.core.outcomes import as_outcome


def test_a_recorder_applies_thresholds_and_keeps_trials_apart():
    recorder, reused = deapcta.Recorder(inputs=[0, 10], hidden=0, marks=[7]), np.zeros(2)
    for length in (70, 2):
        for step in range(length):
            reused[:] = step
            recorder.record(reused, 0.6, [-1 if step % 2 else 1])
        recorder.end_trial()
    trace = recorder.trace()
    assert (trace.steps, trace.visible, trace.marks.tolist()) == ((70, 2), 3, [7])
    assert trace.unpack().sum(axis=2).tolist() == [[69, 1], [59, 0], [70, 2], [35, 1]]


def test_a_recorder_refuses_what_it_cannot_align():
    recorder = deapcta.Recorder()
    with pytest.raises(deapcta.DeapctaError, match="empty"):
        recorder.trace()
    recorder.record([1], [1])
    recorder.record([1, 2], [1])
    with pytest.raises(deapcta.DeapctaError, match="number of inputs"):
        recorder.trace()


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ({"inputs": 3, "outputs": 1, "hidden": 2}, "not the sizes"),
        ({"hidden": 2}, "not the sizes"),
        ({"inputs": [0, 0]}, "inputs has 2 thresholds, but 3 values"),
    ],
)
def test_a_recorder_refuses_what_cannot_be_its_thresholds(thresholds, message):
    recorder = deapcta.Recorder(**thresholds)
    recorder.record([1, 2, 3], 1, [1, 3])
    with pytest.raises(deapcta.DeapctaError, match=message):
        recorder.trace()


@pytest.mark.parametrize("thresholds", [{"hidden": 2.0}, {"inputs": 0, "hidden": 2}])
def test_a_threshold_may_happen_to_equal_a_size(thresholds):
    recorder = deapcta.Recorder(**thresholds)
    recorder.record([1, 2, 3], 1, [1, 3])
    assert recorder.trace().unpack().ravel().tolist() == [1, 1, 1, 1, 0, 1]


def test_a_reused_recorder_keeps_evaluations_apart():
    recorder = deapcta.Recorder()
    for value in (1, 0):
        recorder.record(value, value, None)
        recorder.end_trial()
        assert recorder.trace().unpack().tolist() == recorder.trace().unpack().tolist() == [[[value]], [[value]]]


@pytest.mark.parametrize("result", [2, (2.0,), np.float32(2), [2], np.array([2.0]), (2, None)])
def test_any_usual_way_to_return_a_score_is_understood(result):
    assert as_outcome(result).performance == 2


@pytest.mark.parametrize("result", [None, "good", (), (1, deapcta.Recorder())])
def test_other_results_are_refused(result):
    with pytest.raises(deapcta.DeapctaError, match="must return"):
        as_outcome(result)


@pytest.mark.parametrize(
    "shapes", [[(16, 24), (16, 4), (16, 8)], [(16, 24), (16,)], [(24, 2), (4, 2), (8, 2)], [(1, 3, 5), (1, 3, 1)]]
)
def test_a_batch_of_robots_is_refused(shapes):
    with pytest.raises(deapcta.DeapctaError, match="batch of robots"):
        deapcta.Recorder().record(*map(np.zeros, shapes))


@pytest.mark.parametrize("shapes", [[(8, 8), (4,), (8,)], [(1, 24), (1, 4), (1, 8)], [(3, 1), (3, 1), (3, 1)]])
def test_one_robots_image_rows_or_columns_are_not_a_batch(shapes):
    recorder = deapcta.Recorder()
    recorder.record(*map(np.zeros, shapes))
    assert len(recorder.trace().words) == sum(map(np.prod, shapes))


@given(st.integers(0, 10**6))
def test_steps_and_robots_recorded_together_equal_those_recorded_singly(seed):
    rng = np.random.default_rng(seed)
    values, lengths = rng.random((2, 70, 3, 6)), rng.integers(1, 71, (2, 3))  # by trial, step, robot and neuron
    batch = deapcta.BatchRecorder()
    for steps, own in zip(values, lengths, strict=True):
        for step, robots in enumerate(steps):
            batch.record(*np.split(robots, [3, 4], axis=1), running=step < own)
        batch.end_trial()
    for robot, found in enumerate(batch.traces()):
        singly, together = deapcta.Recorder(), deapcta.Recorder()
        for steps, length in zip(values[:, :, robot], lengths[:, robot], strict=True):
            together.record_steps(*np.split(steps[:length], [3, 4], axis=1))
            for row in steps[:length]:
                singly.record(*np.split(row, [3, 4]))
            singly.end_trial()
            together.end_trial()
        assert found.steps == together.trace().steps == tuple(lengths[:, robot])
        assert found.words.tolist() == together.trace().words.tolist() == singly.trace().words.tolist()


def test_thresholds_from_data_split_each_neuron_as_evenly_as_it_can_be():
    survey = deapcta.Recorder()
    inputs = np.transpose([[10, 20, 30, 40], [1, 1, 1, 0], [0, 0, 0, 1], [7, 7, 7, 7], [0, 0, 0, 0]])
    survey.record_steps(inputs, [0.6, 0.7, 0.8, 0.9])
    assert survey.thresholds()["inputs"].tolist() == [25, 0.5, 0.5, np.nextafter(7, 0), 0]
    recorder = deapcta.Recorder(**survey.thresholds())
    recorder.record_steps(inputs, [0.6, 0.7, 0.8, 0.9])
    assert recorder.trace().unpack().sum(axis=(1, 2)).tolist() == [2, 3, 1, 4, 0, 2]
