"""scikit-learn's boosted trees on the default model's own evidence. Validation chooses their size and number."""

import json

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from sklearn.ensemble import HistGradientBoostingClassifier

from peers.serve import task

LEAVES = [15, 63]
ROUNDS = 300
CHECK_EVERY = 50


def mrr(scores: NDArray[np.floating]) -> float:
    """The true destination's score stands first in each row, and a tie counts as half."""
    positive, negatives = scores[:, :1], scores[:, 1:]
    return float(np.mean(1 / (1 + (negatives > positive).sum(1) + (negatives == positive).sum(1) / 2)))


def rows(features: NDArray[np.floating]) -> NDArray[np.floating]:
    return features.reshape(-1, features.shape[2])


def staged_mrr(model: HistGradientBoostingClassifier, features: NDArray[np.floating]) -> dict[int, float]:
    stages = enumerate(model.staged_decision_function(rows(features)), 1)
    return {trees: mrr(scores.reshape(features.shape[:2])) for trees, scores in stages if trees % CHECK_EVERY == 0}


if __name__ == "__main__":
    tensors = load_file(task()["path"])
    labels = np.zeros(tensors["training"].shape[:2])
    labels[:, 0] = 1
    tried = []
    for leaves in LEAVES:
        model = HistGradientBoostingClassifier(
            learning_rate=0.06,
            max_iter=ROUNDS,
            max_leaf_nodes=leaves,
            l2_regularization=10,
            max_features=0.3,
            early_stopping=False,
            random_state=0,
        )
        model.fit(rows(tensors["training"]), labels.ravel())
        tried += [(score, trees, model) for trees, score in staged_mrr(model, tensors["validation"]).items()]
    _, trees, best = max(tried, key=lambda one: one[0])
    found = staged_mrr(best, tensors["test"])[trees]
    print(json.dumps({"trees": found, "ours": mrr(tensors["scores"]), "size": [trees, best.max_leaf_nodes]}))
