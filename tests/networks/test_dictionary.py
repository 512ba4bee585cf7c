import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from handspan import HandspanError
from handspan.datasets import Sample
from handspan.models.weights import quantised, read_tensors, write_tensors
from handspan.models.word_choice import WordChoice
from handspan.networks import build_network, completed, preset, varied
from handspan.networks.cosine_head import CosineHead
from handspan.networks.sign_augmentation import augmented
from handspan.networks.sign_features import SHAPE_SIZE
from handspan.networks.sign_sharing import shared_signs, word_priors
from handspan.training.batches import epoch_size
from handspan.training.muon import _orthogonalised
from handspan.training.soft_targets import SoftTargets
from tests.support.made import PATHS, hand, moving_sign


@pytest.fixture(scope="module")
def network():
    return build_network(preset("dictionary"), 3).eval()


def prepared(network, letter="B", path="across"):
    return torch.from_numpy(network.prepare(moving_sign(hand(letter), PATHS[path])))[None]


def test_a_path_leaves_the_handshape_alone_and_a_missing_hand_is_zero(network):
    across, down = (network.features(prepared(network, path=path))[0] for path in ("across", "down"))
    assert torch.allclose(across[..., :SHAPE_SIZE], down[..., :SHAPE_SIZE], atol=1e-3)
    assert (across[1, :, SHAPE_SIZE:] - down[1, :, SHAPE_SIZE:]).abs().max() > 0.5
    assert not across[0].any()


def test_without_a_body_or_with_one_frame_it_still_answers(network):
    clip = moving_sign(hand("B"), PATHS["up"])
    clip.pose[:] = np.nan
    inputs = torch.from_numpy(np.stack([network.prepare(clip), network.prepare(clip[20:21])]))
    assert network(network.features(inputs)).isfinite().all()


@pytest.mark.parametrize(("left_hand", "share"), [("B", 0.5), ("A", 0.125)])
def test_a_sign_that_both_hands_make_alike_is_most_often_learned_with_one(network, left_hand, share):
    inputs = prepared(network)
    inputs[:, :, 0, :21] = prepared(network, left_hand)[:, :, 1, :21] * torch.tensor([-1, 1, 1, 1])
    inputs[:, :, 0, :21, :2] += 0 if left_hand == "B" else 0.3
    torch.manual_seed(0)
    hands = augmented(inputs.expand(400, -1, -1, -1, -1), 14, one_handed=0.5)[..., 0, 3].amax(1).sum(1)
    assert hands.min() >= 1
    assert (hands == 1).float().mean() == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("part", ["handshape", "place"])
def test_a_removed_part_is_not_read(part):
    network = build_network(varied(preset("dictionary"), **{part: False}, blocks=0, other_hand=False), 3).eval()
    features = network.features(prepared(network))
    changed = features.clone()
    changed[..., slice(SHAPE_SIZE) if part == "handshape" else slice(SHAPE_SIZE, None)] += 1
    assert torch.equal(network(features), network(changed))
    assert not torch.equal(network(features), network(features + 1))
    with pytest.raises(HandspanError, match="cannot both be false"):
        completed(varied(preset("dictionary"), handshape=False, place=False))


def test_words_share_a_sign_if_one_recording_is_filed_under_both_and_the_others_agree():
    torch.manual_seed(0)
    signs = torch.eye(64)[[0, 0, 1, 1, 2]]  # 2 and 3 only look alike, and 4 has one stray recording
    targets = torch.tensor([0] * 4 + [1] * 6 + [2] * 5 + [3] * 5 + [4] * 5)
    embeddings = normalize(signs[targets] + 0.06 * torch.randn(len(targets), 64), dim=1)
    embeddings[4] = embeddings[-1] = embeddings[0]
    assert shared_signs(embeddings, targets, 5).tolist() == [0, 0, 2, 3, 4]


@pytest.mark.parametrize(
    ("labels", "first"), [(["doctor", "physician", "zebra"], 0), (["طبيب", "دكتور", "doctor"], 1)], ids=["en", "ar"]
)
def test_of_a_signs_words_the_commonest_in_english_comes_first_or_else_the_most_recorded(labels, first):
    priors = word_priors(labels, torch.tensor([0, 0, 2]), torch.tensor([0, 1, 1, 2]))
    assert priors[first] - priors[1 - first] == pytest.approx(0.001, rel=0.01)
    assert (priors[first] > priors[2]) == (first == 0)


def test_a_words_rare_variant_is_found_and_a_saved_head_finds_it_too():
    torch.manual_seed(0)
    usual, other, variant = torch.eye(64)[:3]
    rival = normalize(other + 0.8 * variant, dim=0)  # nearer to the variant than its own word's average is
    embeddings = normalize(torch.stack([usual] * 7 + [variant] + [rival] * 4) + 0.03 * torch.randn(12, 64), dim=1)
    head, loaded = CosineHead(64, 3), CosineHead(64, 3)  # the last word has no clip
    head.weight.data[:2] = torch.stack([usual, rival])
    assert head(variant[None]).argmax() == 1
    head.refine(embeddings, torch.tensor([0] * 8 + [1] * 4), is_crowded=False)
    loaded.load_state_dict(head.state_dict())
    assert loaded(torch.stack([usual, variant, rival])).argmax(1).tolist() == [0, 0, 1]


def test_a_training_batch_is_mixed_as_its_targets_are():
    network = build_network(varied(preset("dictionary"), mixup=0.5, neighbour_smoothing=0), 5)
    kept = network.blended(torch.eye(5))
    assert kept.diag().tolist() == [1, 1, 1, 0.75, 0.5]
    assert kept.diag(-1).tolist() == [0, 0, 0.25, 0.5]
    assert torch.equal(network.eval().blended(torch.eye(5)), torch.eye(5))


def test_quantised_matrices_come_back_close_and_then_stay_the_same(tmp_path):
    torch.manual_seed(0)
    matrix = torch.randn(4, 50) * torch.tensor([[1e-6], [30], [0], [1]])
    matrix[3] = torch.inf  # the prototype of a class with no clip
    file, tensors = tmp_path / "weights", {"matrix": matrix, "vector": torch.randn(3)}
    write_tensors(file, quantised(tensors))
    once = read_tensors(file)[0]
    assert ((once["matrix"] - matrix)[:3].abs() <= matrix[:3].abs().amax(1, keepdim=True) / 200).all()
    assert (once["matrix"][3] == torch.inf).all()
    assert torch.equal(once["vector"], tensors["vector"])
    write_tensors(file, quantised(once))
    assert torch.equal(read_tensors(file)[0]["matrix"], once["matrix"])


def test_a_shared_sign_keeps_its_whole_probability_and_signs_outside_a_list_take_theirs():
    labels, signs = ["aid", "help", "book", "cat"], torch.tensor([0, 0, 2, 3])
    logits = torch.tensor([[6.0, 6, 3, 1]]).log()
    everything = WordChoice.of(labels, labels, signs, outside_odds=2)
    assert everything.shares(logits)[0][0].tolist() == pytest.approx([0.6, 0.6, 0.3, 0.1])
    assert everything.same_sign == {"aid": ("help",), "help": ("aid",)}
    for odds, expected in ((2, 0.6), (1, 0.75)):
        limited = WordChoice.of(labels, ["help"], signs, odds)
        assert [x.item() for x in limited.shares(logits)] == pytest.approx([expected, expected])
        assert limited.same_sign == {}


def test_a_take_under_two_labels_makes_each_a_target_of_the_other():
    rows = [("aid", "t1"), ("help", "t1"), ("book", "t2"), ("book", ""), ("aid", "")]
    samples = [Sample(id, label, "", 0, 1, take=take) for id, (label, take) in enumerate(rows)]
    targets = SoftTargets(samples, ["aid", "book", "help"], 0.25, torch.device("cpu"))
    assert targets.like(torch.zeros(3, 3), torch.arange(3)).numpy() == pytest.approx(
        np.array([[0.8, 0, 0.2], [0, 1, 0], [0.2, 0, 0.8]])
    )


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_muon_evens_out_a_matrix_and_keeps_its_directions(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * torch.logspace(0, 1, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.allclose(left.T @ _orthogonalised(matrix) @ right.T, torch.eye(20), atol=0.35)


def test_a_balanced_epoch_grows_with_the_samples_and_not_with_thousands_of_classes():
    recipe = preset("handshape")
    sizes = [epoch_size(recipe, samples, classes) for samples, classes in ((20_000, 26), (10_000, 2000), (10**5, 2000))]
    assert sizes == [26 * 400, 40_000, 300_000]
