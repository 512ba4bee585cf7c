import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from handspan.networks import build_network, preset, varied
from handspan.networks.clip_geometry import mirrored, nose_touch
from handspan.networks.geometry import length
from handspan.networks.hand_geometry import PARENTS, describe_hands
from handspan.networks.non_sign_clips import non_sign_clips
from handspan.networks.non_sign_hands import non_sign_hands
from handspan.networks.posed_hands import GESTURES, any_gesture, posed
from tests.support.made import hands_of

seeds = st.integers(0, 2**31)


def nearest(hands, others):
    ours, theirs = (describe_hands(x[:, None]) for x in (hands, others))
    return torch.cdist(ours[:, 0], theirs.flatten(0, 1)).amin(1)


@given(seeds)
def test_no_view_of_a_posed_hand_has_an_overlong_bone(seed):
    torch.manual_seed(seed)
    hands = posed(any_gesture(), 4)
    bones = length(hands - hands[:, PARENTS])
    assert hands.shape == (4, 21, 2)
    assert bones[:, [6, 7, 8, 10, 11, 12, 14, 15, 16, 18, 19, 20]].max() < 0.8  # in palm lengths


def test_a_gesture_close_to_a_sign_is_kept_only_among_asl_letters():
    torch.manual_seed(0)
    b, fours = torch.from_numpy(hands_of("B")), posed(GESTURES[2], 50)
    among_letters, elsewhere = (nearest(fours, non_sign_hands(b, 3000, flag)).median() for flag in (True, False))
    assert elsewhere > 2 * among_letters


def test_a_made_up_pair_keeps_a_real_partner_in_its_place():
    first = torch.from_numpy(hands_of("B"))
    pairs = torch.stack([first, torch.from_numpy(hands_of("L")) + 0.2], 1).repeat(30, 1, 1, 1)
    made = build_network(varied(preset("handshape"), hands=2), 2).non_signs(pairs, labels="AB")
    partners = made[made[:, 1].flatten(1).any(1), 1]
    assert 0.3 < len(partners) / len(made) < 0.9
    assert all((partner == pairs).flatten(2).all(2).any() for partner in partners)
    assert nearest(made[:, 0], pairs.flatten(0, 1)).min() > 0.4


@given(seeds, st.lists(st.booleans(), min_size=2, max_size=2))
def test_made_up_clips_are_finite_whichever_hands_are_missing_and_leave_the_real_ones_alone(seed, are_there):
    torch.manual_seed(seed)
    clips = torch.randn(3, 48, 2, 23, 4)
    clips[..., 3] = 1
    clips[:, :, ~np.array(are_there), :21] = 0
    before = clips.clone()
    made = non_sign_clips(clips)
    assert (made.shape, bool(made.isfinite().all()), torch.equal(clips, before)) == (clips.shape, True, True)
    assert set(made[..., 3].unique().tolist()) <= {0, 1}


@given(seeds, st.integers(0, 48), st.integers(0, 1))
def test_nose_touch_is_the_share_of_time_on_the_nose_with_either_hand(seed, moments, side):
    clips = torch.rand(1, 48, 2, 23, 4, generator=torch.Generator().manual_seed(seed))
    clips[..., :21, 1] += 2
    clips[..., 3] = 1
    clips[:, :moments, side, 8] = clips[:, :moments, side, 22]
    assert abs(nose_touch(clips).item() - moments / 48) < 1e-5
    assert torch.equal(nose_touch(mirrored(clips)), nose_touch(clips))
