"""Landmarks to guesses: a model, together with any signs that have been taught on top of it."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from handspan.datasets.examples import Example
from handspan.datasets.pixels import signer_crops
from handspan.errors import HandspanError
from handspan.labels import Spellings, checked_label
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import are_together, hands_by_prominence, signing_part
from handspan.landmarks.points import POINT_COUNTS, POSE, both_hands, is_present
from handspan.models.model import Model
from handspan.networks.hand_geometry import describe_hands
from handspan.recognition.few_shot import FewShot
from handspan.recognition.results import Guess
from handspan.vocabulary import matching_labels

MAX_TAUGHT_EXAMPLES, MAX_TAUGHT_FRAMES = 500, 9000


class Classifier:
    thrift = 1  # a crowded server raises it, and spelling is then read that many times less often, in longer pieces

    def __init__(self, model: Model, examples: Iterable[Example] = ()) -> None:
        self.model, self.input = model, model.config.task.input
        self.examples: list[Example] = []
        self._few_shot = FewShot(model)
        self.teach(examples)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.model.labels, *(example.label for example in self.examples)]))

    def same_sign(self, label: str) -> list[str]:
        """The other words that are made with this word's sign."""
        return list(self.model.choice.same_sign.get(label, ()))

    def limited_to(self, words: Sequence[str]) -> "Classifier":
        """One that names only these words, and whatever it is taught later."""
        wanted = set(matching_labels(words, self.labels))
        model = self.model.limited_to([label for label in self.model.labels if label in wanted])
        return Classifier(model, [example for example in self.examples if example.label in wanted])

    def usable_points(self, points: Points) -> Points:
        """What this model reads of a whole body's points, which an app has tracked on its own device."""
        if self.input.pixels:
            raise HandspanError("This model reads pixels, and landmarks hold none; choose a landmark model.")
        if self.input.points == "body" and not is_present(points[POSE]) and is_present(both_hands(points)).any():
            raise HandspanError("This model needs the shoulders as well as the hands; track with MediaPipe's Holistic.")
        return points[: POINT_COUNTS[self.input.points]]

    def read_hands(self, points: Points) -> list[tuple[Guess, Points | None]]:
        """A guess for each hand in one frame, with that hand; or one guess for both, if they make a sign together."""
        hands = both_hands(points)
        hands = hands[is_present(hands)]
        if (self.model.network.hands == 2 or self._few_shot.has_pairs) and are_together(points):
            (pair,) = self._guesses([Landmarks.from_still(points)])
            if pair.is_known or self.model.network.hands == 2:
                return [(pair, None)]
        guesses = self._guesses([Landmarks.from_hand(hand[:, :3]) for hand in hands]) if len(hands) else []
        return list(zip(guesses, hands, strict=True))

    def read(self, landmarks: Landmarks, frames: Iterable[tuple[float, np.ndarray]] = ()) -> Guess:
        """One whole sign. Only pixel models need its `frames`."""
        if self.input.pixels:
            return self._scored([signer_crops(landmarks, frames)])[0]
        return self._guesses([landmarks])[0]

    def teach(self, examples: Iterable[Example]) -> None:
        """All of them, or none if one is unusable. Of handshapes and moving signs together, it takes its own kind."""
        spelled, examples = Spellings(self.labels), list(examples)
        accepted = []
        for label, landmarks in [e for e in examples if e.landmarks.scope == self.input.points] or examples:
            self.check_readable(landmarks)
            label = spelled(checked_label(label))
            accepted.append(Example(label, signing_part(landmarks) if landmarks.scope == "body" else landmarks))
        if len(self.examples) + len(accepted) > MAX_TAUGHT_EXAMPLES:
            raise HandspanError(f"That is more than the limit of {MAX_TAUGHT_EXAMPLES} taught examples; train a model.")
        if sum(len(example.landmarks) for example in (*self.examples, *accepted)) > MAX_TAUGHT_FRAMES:
            raise HandspanError(f"That is more than the limit of {MAX_TAUGHT_FRAMES:,} taught frames; train a model.")
        for example in accepted:
            self._few_shot.add(example.label, self._untaught([example.landmarks])[0])
        self.examples += accepted

    def lookalike(self, label: str, signs: Sequence[Landmarks]) -> str | None:
        """Another sign that most of these examples of `label` are too close to, if there is one."""
        rivals = [self._few_shot.lookalike(label, guess) for guess in self._untaught(signs)]
        return next((rival for rival in rivals if rival and rivals.count(rival) > len(rivals) / 2), None)

    def check_teachable(self) -> None:
        if self.input.pixels:
            raise HandspanError("This model reads pixels, and taught signs hold none; choose a landmark model.")

    def check_readable(self, landmarks: Landmarks) -> None:
        self.check_teachable()
        if landmarks.scope != self.input.points:
            needs = (
                "handshapes, and these signs move" if landmarks.scope == "body" else "moving signs, and these are still"
            )
            raise HandspanError(f"This model reads {needs}; choose another model.")
        if not landmarks.has_hand.any():
            raise HandspanError("No hand was found in the example.")

    def _guesses(self, signs: Sequence[Landmarks]) -> list[Guess]:
        return [self._few_shot.revised(guess) for guess in self._untaught(signs)]

    def _untaught(self, signs: Sequence[Landmarks]) -> list[Guess]:
        guesses = self._scored([self.model.network.prepare(sign) for sign in signs])
        for index, sign in enumerate(signs):
            if self.model.network.hands == 1 and are_together(sign.points[0]):
                # The network saw one of the two, so only a taught sign can name this.
                pair = describe_hands(torch.from_numpy(hands_by_prominence(sign.points[0])[None, :, :, :2]))
                guesses[index] = Guess(guesses[index].probabilities, False, pair[0].numpy())
        return guesses

    def _scored(self, inputs: list[np.ndarray]) -> list[Guess]:
        scores = self.model.score([torch.from_numpy(np.stack(inputs))])
        rows = zip(scores.probabilities.tolist(), scores.is_known.tolist(), scores.descriptors.numpy(), strict=True)
        labels, same_sign = self.model.labels, self.model.choice.same_sign
        return [Guess(dict(zip(labels, p, strict=True)), known, x, same_sign=same_sign) for p, known, x in rows]
