"""The studies that come with Handspan."""

from typing import Any

from handspan.networks import Recipe, preset, varied
from handspan.networks.mlp import PUBLISHED
from handspan.studies.definitions import Claim, Definition, beats

SUMMARIES = {
    "letters-controlled": "One letter network with tanh and Adam, without a regulariser (base), and with L1, L2, "
    "dropout or batch norm on one layer or on all.",
    "letters": "The nine letter networks as published, which differ in regulariser, activation and optimiser.",
    "encoder": "The dictionary's word encoder, trained from scratch, and five copies that each lack one part.",
    "words": "The BiLSTM, and eight copies with one part removed or changed.",
}


def _letter_claims(prefix: str) -> list[Claim]:
    pairs = (
        ("l1-first", "l1-all"),
        ("l2-first", "l2-all"),
        ("dropout-one", "dropout-all"),
        ("batchnorm-one", "batchnorm-all"),
    )
    collapsing, light, heavy = (prefix + name for name in ("l1-all", "batchnorm-one", "batchnorm-all"))
    return [
        *(beats(prefix + lighter, prefix + heavier) for lighter, heavier in pairs),
        Claim(f"{collapsing} collapses", "collapses", [collapsing]),
        Claim(f"{light} is the most accurate", "best", [light]),
        Claim(f"{heavy} trains about 60% longer than {light}", "slower", [heavy, light]),
        Claim("Longer training time does not mean higher accuracy", "time is not accuracy"),
    ]


def _controlled(name: str) -> Recipe:
    same = {"activations": ("tanh",) * 4, "optimizer": "adam", "learning_rate": 1e-3}
    return varied(preset(name), name=name.replace("mlp-", "adam-"), **same)


_BILSTM_WITHOUT: dict[str, dict[str, Any]] = {
    "no-group-embedding": {"group_embedding": False},
    "no-face": {"face": False},
    "no-residuals": {"residuals": False},
    "depth-1": {"depth": 1},
    "depth-2": {"depth": 2},
    "no-self-attention": {"self_attention": False},
    "mean-pooling": {"pooling": "mean"},
    "last-pooling": {"pooling": "last"},
}

_ENCODER_WITHOUT: dict[str, dict[str, Any]] = {
    "no-handshape": {"handshape": False},
    "no-place": {"place": False},
    "no-other-hand": {"other_hand": False},
    "no-time-blocks": {"blocks": 0},
    "no-augmentation": {"augment": False},
}


def _ablation(title: str, whole: Recipe, without: dict[str, dict[str, Any]]) -> Definition:
    variants = [whole, *(varied(whole, name=name, **change) for name, change in without.items())]
    return Definition(title, variants, [beats(whole.name, name) for name in without])


BUILT_IN = {
    definition.title: definition
    for definition in (
        Definition("letters-controlled", [_controlled(name) for name in PUBLISHED], _letter_claims("adam-")),
        Definition("letters", [preset(name) for name in PUBLISHED], _letter_claims("mlp-")),
        # The dictionary's encoder from scratch, with a batch and a schedule for a small vocabulary.
        _ablation(
            "encoder",
            varied(preset("dictionary"), name="encoder", batch_size=64, epochs=25, shared_signs=False),
            _ENCODER_WITHOUT,
        ),
        _ablation("words", preset("bilstm"), _BILSTM_WITHOUT),
    )
}
