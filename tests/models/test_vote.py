import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec import structs

from tocsin.models.lanes import Lanes
from tocsin.models.memo import Memo
from tocsin.models.urgency.outputs import ABSTAIN, WIDTH
from tocsin.models.urgency.spec import UrgencySpec, Voter
from tocsin.models.urgency.vote import decide

VOTERS = (
    Voter(name="a", kind="lexical", line=3, weight=0.2),
    Voter(name="b", kind="encoder", line=-1, weight=0.8),
)
SPEC = UrgencySpec(voters=VOTERS, bias=0, warning=0, extreme=0, needs=(0,) * 8)
ODDS = st.floats(-200, 200, width=32)


@given(
    arrays(np.float32, (5, WIDTH), elements=ODDS), arrays(np.float32, (5, 2), elements=ODDS), st.floats(0, 2)
)
def test_any_vote_flags_and_sensitivity_only_raises_levels(outputs, odds, shift):
    verdicts = decide(SPEC, outputs, odds)
    assert ((verdicts.levels >= 2) == ((odds[:, 0] >= 3) | (odds[:, 1] >= -1))).all()
    assert (verdicts.needs.any(1) == (verdicts.levels > 0)).all()
    assert ((verdicts.urgency >= 0) & (verdicts.urgency <= 1)).all()
    keener = decide(SPEC, outputs, odds, shift)
    assert (keener.levels >= verdicts.levels).all()
    assert (keener.urgency == verdicts.urgency).all()


def test_at_the_same_odds_a_possible_level_3_is_flagged_before_a_possible_level_2():
    outputs = np.zeros((2, WIDTH), np.float32)
    outputs[0, 3] = outputs[1, 2] = -20
    verdicts = decide(structs.replace(SPEC, gravity=10), outputs, np.float32([[2, -2], [2, -2]]))
    assert verdicts.levels.tolist() == [1, 2] and verdicts.votes.tolist() == [[False, False], [False, True]]
    assert verdicts.urgency[0] == verdicts.urgency[1]


def test_a_member_that_abstains_does_not_sink_a_plea():
    odds = np.array([[4, ABSTAIN], [4, 4], [ABSTAIN, ABSTAIN]], np.float32)
    alone, both, neither = decide(SPEC, np.zeros((3, WIDTH), np.float32), odds).urgency
    assert alone == both > 0.9 > 0.01 > neither


def test_a_text_is_worked_out_once_and_old_ones_are_forgotten():
    memo, asked = Memo(size=3), []

    def answer(keys):
        return memo.answer(keys, lambda new: [asked.append(keys[i]) or keys[i].upper() for i in new])

    assert answer(["a", "b", "a"]) + answer(["b", "c"]) == ["A", "B", "A", "B", "C"]
    assert asked == ["a", "b", "c"]
    answer(list("def"))
    answer(["a"])
    assert asked[-1] == "a"


def test_a_batch_too_big_for_the_gpu_is_halved_until_it_fits():
    sizes = []

    def work(indices):
        sizes.append(len(indices))
        if len(indices) > 100:
            raise torch.OutOfMemoryError
        return indices

    lanes, texts = Lanes(gpu=True), ["a post of an ordinary length " * 4] * 3000
    assert lanes.run(work, texts, list(range(3000))) == list(range(3000))
    sizes.clear()
    lanes.run(work, texts, list(range(3000)))
    assert max(sizes) <= 100
