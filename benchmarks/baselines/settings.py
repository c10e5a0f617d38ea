"""Each system's hyperparameters. All were tuned briefly on FB15k-237's validation split."""

from typing import Any

type Settings = dict[str, Any]

DIM = 100
MARGIN = 1.0
LEARNING_RATE = 0.003

# One epoch. All systems have the same dimensions, norm, margin and learning rate, and one negative
# per triple. A baseline tries each of its candidate settings in the same run.
FACTFILL_EPOCH_SETTINGS: Settings = {
    "dim": DIM,
    "norm": "l1",
    "margin": MARGIN,
    "negatives": 1,
    "optimiser": "sgd",
    "learning_rate": LEARNING_RATE,
    "sampler": "uniform",
    "regularisation": 0.0,
}
_TORCH_EPOCH_CANDIDATES = [
    {
        "dim": DIM,
        "margin": MARGIN,
        "negatives": 1,
        "optimizer": "sgd",
        "learning_rate": LEARNING_RATE,
        "batch_size": batch_size,
        "sparse": is_sparse,
    }
    for batch_size, is_sparse in ((2048, True), (8192, True), (8192, False), (32_768, False))
]
_TRANSX_EPOCH_SETTINGS = {"size": DIM, "margin": MARGIN, "alpha": LEARNING_RATE}
BASELINE_EPOCH_SETTINGS: dict[str, dict[str, list[Settings]]] = {
    "PyKEEN": {"transe": _TORCH_EPOCH_CANDIDATES, "transh": _TORCH_EPOCH_CANDIDATES},
    "TorchKGE": {"transe": _TORCH_EPOCH_CANDIDATES, "transh": _TORCH_EPOCH_CANDIDATES},
    # Its TransH updates the weights once per batch, so with one batch it is fast but cannot learn.
    "Fast-TransX": {
        "transe": [_TRANSX_EPOCH_SETTINGS | {"nbatches": 1}],
        "transh": [_TRANSX_EPOCH_SETTINGS | {"nbatches": 20}],
    },
}

# Time to a target MRR. factfill's `complex` uses these for the validation target, and its defaults
# for the test target.
FACTFILL_SMALL_SETTINGS: Settings = {
    "dim": 64,
    "negatives": 128,
    "learning_rate": 0.3,
    "regularisation": 0.05,
}
_TORCH_CURVE_SETTINGS = {
    "dim": 64,
    "margin": 2.0,
    "negatives": 2,
    "optimizer": "adagrad",
    "learning_rate": 0.1,
    "batch_size": 2048,
    "sparse": False,
}
BASELINE_CURVE_SETTINGS: dict[str, tuple[str, Settings]] = {
    "PyKEEN": ("transe", _TORCH_CURVE_SETTINGS),
    "TorchKGE": ("transe", _TORCH_CURVE_SETTINGS),
    "Fast-TransX": ("transe", {"size": 100, "margin": 1.0, "alpha": 0.001, "nbatches": 1}),
    "PyTorch-BigGraph": (
        "complex",
        {
            "dimension": 64,
            "batch_size": 500,
            "num_batch_negs": 0,
            "num_uniform_negs": 500,
            "lr": 0.2,
            "regularization_coef": 0.025,
        },
    ),
}

# Ranking. The baselines get factfill's weights, and try several batch sizes in the same run.
RANKING_SETTINGS: dict[str, Settings] = {
    "complex": {"dim": 200, "epochs": 2},
    "transe": {"dim": DIM, "norm": "l1", "epochs": 5},
}
