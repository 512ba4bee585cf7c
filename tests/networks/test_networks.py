import numpy as np
import pytest
import torch
from torch import nn

from handspan import HandspanError
from handspan.datasets import open_dataset
from handspan.landmarks import Landmarks
from handspan.landmarks.points import FACE, LEFT_HAND, POSE
from handspan.landmarks.skeleton import MIRROR_ORDER
from handspan.models.inputs import sample_input
from handspan.models.model import network_outputs
from handspan.networks import build_network, completed, preset, presets, varied
from handspan.networks.c3d import CHECKPOINTS
from handspan.studies.built_in import BUILT_IN
from handspan.training.pretrained import open_pretrained, start_from
from tests.support.made import hand, run

RECIPES = {recipe.name: recipe for recipe in (*(row.recipe for row in presets().values()), *BUILT_IN["words"].variants)}


@pytest.mark.parametrize("name", [name for name in RECIPES if name != "c3d"])
def test_a_sample_scores_the_same_alone_as_in_a_batch(name, request):
    network = build_network(RECIPES[name], 5).eval()
    dataset = (
        open_dataset()
        if network.task.input.span == "frame"
        else request.getfixturevalue("clips" if network.task.input.pixels else "made_clips")
    )
    inputs = torch.from_numpy(np.stack([sample_input(network, dataset, sample) for sample in dataset.samples[:9:3]]))
    with torch.no_grad():
        assert torch.allclose(
            network_outputs(network, inputs).logits[1], network_outputs(network, inputs[1:2]).logits[0], atol=1e-4
        )
        assert network(network.features(network.augment(inputs))).isfinite().all()


@pytest.mark.parametrize(
    ("name", "layers", "optimizer", "l1", "l2"),
    [
        ("base", "T T T T", "sgd", 0, 0),
        ("l1-first", "T T T T", "sgd", 1, 0),
        ("l1-all", "T T T T", "sgd", 4, 0),
        ("l2-first", "R R R R", "adam", 0, 1),
        ("l2-all", "T T T R", "adam", 0, 4),
        ("dropout-one", "T.5 T T R", "adam", 0, 0),
        ("dropout-all", "T.5 T.5 T.5 R.3", "adam", 0, 0),
        ("batchnorm-one", "TB T T T", "adam", 0, 0),
        ("batchnorm-all", "TB TB TB TB", "adam", 0, 0),
    ],
)
def test_the_nine_are_as_published(name, layers, optimizer, l1, l2):
    recipe = preset(f"mlp-{name}")
    network = build_network(recipe, 26)
    marks = {nn.Linear: " ", nn.Tanh: "T", nn.ReLU: "R", nn.BatchNorm1d: "B"}
    assert "".join(marks.get(type(layer)) or str(layer.p)[1:] for layer in network.layers).strip() == layers
    dense = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    assert [tuple(layer.weight.shape) for layer in dense] == [(512, 42), (256, 512), (128, 256), (64, 128), (26, 64)]
    assert (recipe.optimizer, recipe.learning_rate) == (optimizer, 0.01 if optimizer == "sgd" else 0.001)
    assert (recipe.epochs, recipe.batch_size, recipe.augment, recipe.weight_decay) == (300, 128, False, 0)
    weights = list(network.parameters())
    penalty = 0.01 * sum(d.weight.abs().sum() for d in dense[:l1]) + 0.01 * sum(
        d.weight.square().sum() for d in dense[:l2]
    )
    expected = torch.autograd.grad(penalty + 0 * sum(w.sum() for w in weights), weights)
    for weight in weights:
        weight.grad = torch.zeros_like(weight)
    network.penalise()
    assert all(torch.allclose(weight.grad, gradient) for weight, gradient in zip(weights, expected, strict=True))


def test_mlp_input_is_wrist_relative_and_at_most_one():
    features = build_network(preset("mlp-base"), 2).features(torch.from_numpy(hand("L") * 640)[None])
    assert (features.shape, features[0, :2].tolist(), features.abs().max()) == ((1, 42), [0, 0], 1)


def test_the_quick_dropout_drops_its_share_and_keeps_the_mean():
    dropout = build_network(varied(preset("mlp-base"), dropout=[0.3]), 2).layers[2]
    kept = dropout(torch.ones(400, 512))
    assert [(kept == 0).float().mean(), kept.mean()] == pytest.approx([0.3, 1], abs=0.01)


def test_the_controlled_study_changes_only_the_regulariser():
    rest = {(r.optimizer, r.learning_rate, r.settings["activations"]) for r in BUILT_IN["letters-controlled"].variants}
    assert rest == {("adam", 0.001, ("tanh",) * 4)}


def test_published_sizes():
    with torch.device("meta"):
        assert build_network(preset("c3d"), 40).parameter_count == 78_159_656
        assert 4.4e6 < build_network(preset("bilstm"), 502).parameter_count < 4.6e6


def test_bilstm_attention_sums_to_one_and_missing_groups_are_normal(made_clips):
    landmarks = made_clips.landmarks(made_clips.samples[0])
    landmarks.points[:, FACE] = landmarks.points[:, LEFT_HAND] = landmarks.points[:, POSE] = np.nan
    bilstm, motion = (build_network(preset(name), 3).eval() for name in ("bilstm", "motion"))
    assert bilstm.attention(torch.from_numpy(bilstm.prepare(landmarks))[None]).sum().item() == pytest.approx(1)
    for clip in (landmarks, landmarks[:1]):
        assert network_outputs(motion, torch.from_numpy(motion.prepare(clip))[None])[0].isfinite().all()


@pytest.mark.parametrize("name", ["motion", "dictionary"])
def test_our_word_networks_ignore_mirroring_place_and_size(name, made_clips):
    network, clip = build_network(preset(name), 3).eval(), made_clips.landmarks(made_clips.samples[0])
    other = Landmarks(
        clip.points[:, MIRROR_ORDER] * np.float32([-0.5, 0.5, 0.5, 1]) + np.float32([2, 1, 0, 0]), clip.times + 5
    )
    plain, mirrored = network_outputs(
        network, torch.from_numpy(np.stack([network.prepare(clip), network.prepare(other)]))
    )[0]
    assert torch.allclose(plain, mirrored, atol=1e-3)


@pytest.mark.parametrize(
    ("layout", "wrap", "first_pixel"),
    [
        ("davidea", lambda weights: weights, [10, 20, 30]),
        ("jfzhang95", lambda weights: weights, [30 - 90, 20 - 98, 10 - 102]),
        (
            "mmaction2",
            lambda weights: {"state_dict": {f"backbone.{k}": v for k, v in weights.items()}},
            [10 - 104, 20 - 117, 30 - 128],
        ),
    ],
)
def test_a_checkpoint_brings_its_weights_pools_and_input_convention(tmp_path, layout, wrap, first_pixel):
    narrow = varied(preset("c3d"), width=1 / 16)
    layers = [layer for layer in build_network(narrow, 487).layers if hasattr(layer, "weight")]
    named = zip(CHECKPOINTS[layout].layers, layers, strict=True)
    torch.save(
        wrap({f"{name}.{k}": v for name, layer in named for k, v in layer.state_dict().items()}), tmp_path / "c3d.pth"
    )
    weights = open_pretrained(str(tmp_path / "c3d.pth")).weights
    network = build_network(varied(narrow, **type(build_network(narrow, 3)).settings_for(None, weights)), 3)
    start_from(network, weights, narrow)
    loaded = [layer for layer in network.layers if hasattr(layer, "weight")]
    assert all(torch.equal(ours.weight, theirs.weight) for ours, theirs in zip(loaded, layers, strict=True))
    assert [layer.kernel_size for layer in network.layers if isinstance(layer, nn.MaxPool3d)][1:] == [2] * 4
    features = network.features(torch.tensor([10, 20, 30], dtype=torch.uint8).expand(1, 16, 112, 112, 3))
    assert (features[0, :, 0, 0, 0].tolist(), network(features).shape) == (first_pixel, (1, 3))


class NotWeights:
    pass


def test_a_checkpoint_that_is_not_plain_weights_or_does_not_fit_is_refused(tmp_path, made_clips):
    torch.save({"conv1.weight": NotWeights()}, tmp_path / "object.pth")
    with pytest.raises(HandspanError, match="plain weights"):
        open_pretrained(str(tmp_path / "object.pth"))
    torch.save({"other.weight": torch.zeros(1)}, tmp_path / "other.pth")
    assert "do not fit" in run("c3d-small", made_clips, init=str(tmp_path / "other.pth")).message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dropuot": [0.1]}, "no setting called 'dropuot'"),
        ({"dropout": 0.5}, "dropout should be a list"),
        ({"widths": [0]}, "widths should be greater than or equal to 1"),
        ({"epochs": 1.5}, "epochs should be a valid integer"),
        ({"optimizer": "sigmoid"}, "optimizer should be 'sgd', 'adam', 'adamw' or 'muon', not 'sigmoid'"),
        ({"learning_rate": float("nan")}, "learning_rate should be a finite number"),
        ({"widths": [8], "l2": [0, 0.1]}, "beyond the last of the 1 layers"),
        ({"declining": {"margn": 1}}, "no setting called 'declining.margn'"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(HandspanError, match=message):
        completed(varied(preset("mlp-base"), **changes))
