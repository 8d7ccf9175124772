"""What texts, their vectors and the tags' names add to the evidence that a word stands for a lost tag."""

from collections import Counter

import numpy as np
from scipy import linalg
from scipy.special import ndtr
from sklearn.preprocessing import normalize

from mlrun.arrays import Array, csr
from mlrun.discovery.inputs import SearchRows, TagNames
from mlrun.methods.discover.candidates import Candidates, anchors_of

ENDINGS = 40
NEARLY_SAME = 0.7  # the cosine from which two names mean nearly the same

# Each kind of evidence, with the weight that it has until the rehearsals teach another.
PRIORS = {
    "size": 0.4,  # it is in as many rows as a tag is
    "taken": -0.25,  # it is the word that gives a tag away
    "untagged": 0.2,  # its rows have no tag at all
    "a name": -0.1,
    "part of a name": -0.1,
    "position": -0.1,  # from 0 at the start of a text to 1 at its end
    "opening": 0.15,
    "bond": -0.1,  # the share of its rarer word's uses that a phrase accounts for
    "phrase": 0.05,
    "used like tags' words": 0.2,
    "used like tags' names": 0.2,
    "coherence": 0.5,  # its rows' vectors are alike
    "aptness": 0.25,  # its own vector is near theirs
    "means like tags' words": 0.2,
    "nearest name": -0.1,
    "nearly a name": -0.15,
}
PLAIN_PRIORS = (0.1, -0.4, 0.25, 0.5, -0.3, -0.15, 0.15, 0.25, 0.3, 0.1, 0.15)  # for `Candidates.evidence`


class LeaveOneOutRidge:
    """Ridge regression from descriptions of the anchors, in which no anchor's own target counts."""

    def __init__(self, descriptions: Array, penalty: float) -> None:
        centred = descriptions - descriptions.mean(axis=0)
        U, values, _ = linalg.svd(centred, full_matrices=False)
        variances = values**2 / ((values**2).sum() / len(centred) + 1e-12)
        self._basis = U * np.sqrt(variances / (variances + penalty))
        self._leverage = (self._basis**2).sum(axis=1)

    def predict(self, target: Array) -> Array:
        target = target - target.mean()
        return (self._basis @ (self._basis.T @ target) - self._leverage * target) / (1 - self._leverage)


class _AnchorWords:
    """What is known of the anchors without any label."""

    def __init__(self, prepared: SearchRows) -> None:
        anchors, columns = anchors_of(prepared.features)
        self.names, self.marks = [prepared.names[column] for column in columns], csr(anchors.X > 0)
        self.evidence: dict[str, Array] = {}
        endings = [name[-2:] for name in self.names]
        use = 0.3 * np.equal.outer(endings, [ending for ending, _ in Counter(endings).most_common(ENDINGS)])
        if (vocabulary := prepared.preparation.vocabulary) is not None and prepared.texts is not None:
            statistics, neighbours = vocabulary.usage(prepared.texts)
            # A table's other columns come first, and count as the average word.
            others = len(prepared.names) - len(vocabulary.names)
            self.evidence = {kind: np.pad(values, (others, 0), "mean")[columns] for kind, values in statistics.items()}
            self.evidence["phrase"] = np.isin(columns, list(prepared.phrases))
            use = np.hstack([use, np.sqrt(np.pad(neighbours, ((others, 0), (0, 0)), "mean")[columns])])
        self.meanings = meanings = prepared.meanings(self.names)
        if prepared.vectors is not None:
            centred = prepared.vectors.X - prepared.vectors.mean()
            rows, sums = self.marks.sum(axis=0), self.marks.T @ centred
            pairs = (sums**2).sum(axis=1) - self.marks.T @ (centred**2).sum(axis=1)
            self.evidence["coherence"] = np.log(np.maximum(pairs, 0) / (rows * (rows - 1) + 6) + 0.02)
            if meanings is not None:
                self.evidence["aptness"] = (normalize(meanings - meanings.mean(axis=0)) * sums).sum(axis=1) / rows
        self.use = LeaveOneOutRidge(use, 30)
        self.meaning = None if meanings is None else LeaveOneOutRidge(meanings, 10)


class WordCandidates(Candidates):
    """Candidates with the further evidence of `PRIORS`, as far as the rows offer it."""

    sharpness = 6

    def __init__(self, prepared: SearchRows, Y: Array, tags: TagNames, fewest_labels: int = 0) -> None:
        super().__init__(prepared.features, Y, fewest_labels)
        self._words = words = prepared.features.shared("anchor words", lambda: _AnchorWords(prepared))
        self._is_name, self._is_part = tags.compare(words.names)
        self._cosines = None if words.meanings is None or tags.meanings is None else words.meanings @ tags.meanings.T
        self._worths = self.worth(np.arange(self.rows.size) < self.n_anchors, np.ones(Y.shape[1], dtype=bool))
        sizes = np.log(self.rows + 0.5)
        self._larger = ndtr(2 * (sizes[: self.n_anchors, None] - sizes[self.n_anchors :]))
        self.anchor_prior = PLAIN_PRIORS + tuple(PRIORS[kind] for kind in self._clues(np.ones(Y.shape[1], dtype=bool)))

    def evidence(self, kept: Array) -> tuple[Array, Array]:
        of_anchors, of_companions = super().evidence(kept)
        return np.column_stack([of_anchors, *self._clues(kept).values()]), of_companions

    def _clues(self, kept: Array) -> dict[str, Array]:
        words, rows = self._words, self.rows[: self.n_anchors]
        taken = self._worths.max(axis=1, where=kept, initial=0)
        is_name, is_part = (np.asarray(marks[:, kept].any(axis=1)) for marks in (self._is_name, self._is_part))
        untagged = (self._labels @ kept == 0) & (self._fewest_labels == 0)
        clues: dict[str, Array] = words.evidence | {
            "size": np.log(self._larger @ kept / max(kept.sum(), 1) + 0.003),
            "taken": taken,
            "untagged": np.log((words.marks.T @ untagged + 5 * untagged.mean() + 0.1) / (rows + 5)),
            "a name": is_name,
            "part of a name": is_part,
            "used like tags' words": words.use.predict(np.sqrt(taken)),
            "used like tags' names": words.use.predict(is_name | is_part),
        }
        clues["untagged"] -= np.log(untagged.mean() + 0.01)
        if words.meaning is not None and self._cosines is not None:
            nearest = self._cosines.max(axis=1, where=kept, initial=0)
            clues["means like tags' words"] = words.meaning.predict(np.sqrt(taken))
            clues["nearest name"], clues["nearly a name"] = nearest, np.maximum(nearest - NEARLY_SAME, 0)
        return clues
