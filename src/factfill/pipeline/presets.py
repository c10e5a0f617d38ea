"""Presets, which users call plans: how much work the stacked model does."""

import logging
import math
import re
from dataclasses import dataclass, replace

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.complex import ComplEx
from factfill.errors import FactfillError
from factfill.features.retrieval import compute_budget_scale
from factfill.graph.splits import DataSplit
from factfill.rules.mining import MAX_RULES_PER_RELATION
from factfill.runtime.ann import MAX_EXACT_SEARCH_SIZE
from factfill.text.decomposition import MAX_EXACT_NEIGHBOR_COUNT

logger = logging.getLogger("factfill")

MAX_AUXILIARY_HOLDOUT_RATE = 0.1
_RELATION_LOSS_WEIGHT = 0.5
_SECONDS_BY_UNIT = {"(s|secs?|seconds?)?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600}


@dataclass(frozen=True, kw_only=True)
class Preset:
    """No preset reads the clock, so one seed and one preset give one result."""

    name: str
    max_graph_size: float
    """It is the default for graphs with up to this many triples."""
    dim: int
    negatives: int
    epoch_scale: float
    """The factor on the embedding's default number of epochs."""
    max_reranker_triples: int
    max_auxiliary_splits: int
    max_mlp_steps: int
    max_rules_per_relation: int
    use_text_rules: bool = True
    retrain_on_holdout: bool = True
    """Whether the embedding is finally retrained with the hold-out that training drew."""

    def apply_to(self, defaults: Hyperparameters) -> Hyperparameters:
        return replace(
            defaults,
            dim=self.dim,
            negatives=self.negatives,
            max_epochs=math.ceil(defaults.max_epochs * self.epoch_scale),
            relation_weight=_RELATION_LOSS_WEIGHT,
        )

    def choose_auxiliary_rates(self, split: DataSplit) -> list[float]:
        """Return the hold-out rate of each auxiliary split. They supplement a small hold-out."""
        held_out_count = len(split.leakage_free_validation)
        if not held_out_count or held_out_count >= self.max_reranker_triples / 2:
            return []
        total_rate = (self.max_reranker_triples - held_out_count) / len(split.graph.positives)
        split_count = max(1, round(total_rate / MAX_AUXILIARY_HOLDOUT_RATE))
        rate = min(MAX_AUXILIARY_HOLDOUT_RATE, total_rate)
        return [rate] * min(self.max_auxiliary_splits, split_count)


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            name="full",
            max_graph_size=2e6,
            dim=256,
            negatives=512,
            epoch_scale=1,
            max_reranker_triples=15_000,
            max_auxiliary_splits=4,
            max_mlp_steps=6000,
            max_rules_per_relation=MAX_RULES_PER_RELATION,
        ),
        Preset(
            name="quick",
            max_graph_size=2e7,
            dim=128,
            negatives=256,
            epoch_scale=0.5,
            max_reranker_triples=5000,
            max_auxiliary_splits=0,
            max_mlp_steps=2000,
            max_rules_per_relation=120,
        ),
        Preset(
            name="short",
            max_graph_size=math.inf,
            dim=64,
            negatives=128,
            epoch_scale=0.25,
            max_reranker_triples=1500,
            max_auxiliary_splits=0,
            max_mlp_steps=600,
            max_rules_per_relation=50,
            use_text_rules=False,
            retrain_on_holdout=False,
        ),
    )
}


def choose_preset(
    name: str | None,
    time_budget: float | str | None,
    split: DataSplit,
    text_bytes: int,
    threads: int,
) -> Preset:
    """Return the preset called `name`, else the best within `time_budget`, else the default."""
    if time_budget is not None:
        if name:
            raise FactfillError(
                "a time budget selects the plan; give `time_budget` or `plan`, not both"
            )
        return _choose_within_budget(parse_duration(time_budget), split, text_bytes, threads)
    if name:
        if name.lower() not in PRESETS:
            raise FactfillError(f"there is no plan {name.lower()!r}; choose {', '.join(PRESETS)}")
        return PRESETS[name.lower()]
    triple_count = len(split.graph.positives)
    preset = next(each for each in PRESETS.values() if triple_count <= each.max_graph_size)
    if preset.name != "full":
        logger.info(f"a graph of this size gets the {preset.name} plan; `plan` selects another")
    return preset


def estimate_training_seconds(
    preset: Preset, split: DataSplit, text_bytes: int, threads: int
) -> float:
    """Estimate the time on a recent laptop's cores, from rates measured on several graphs."""
    entity_count, _, triple_count = shape = split.graph.shape
    auxiliary_rates = preset.choose_auxiliary_rates(split)
    split_count = 1 + len(auxiliary_rates)
    embedding_count = split_count + preset.retrain_on_holdout
    held_out_count = len(split.leakage_free_validation) + sum(auxiliary_rates) * triple_count
    query_count = 2 * min(held_out_count, preset.max_reranker_triples)
    epochs = preset.apply_to(ComplEx.get_defaults(shape)).max_epochs
    scaled_size = triple_count * compute_budget_scale(triple_count)
    has_text = text_bytes > 0

    neighbor_pairs = has_text * entity_count * min(entity_count, MAX_EXACT_NEIGHBOR_COUNT)
    text = 8e-6 * text_bytes + 5e-9 * neighbor_pairs
    indexes = 8e-6 * triple_count * split_count
    embeddings = (
        6e-11 * triple_count * epochs * preset.dim * (preset.negatives + 200) * embedding_count
    )
    rules = 1.2e-5 * scaled_size * split_count * (4 if has_text and preset.use_text_rules else 1)
    reranker = (1 + has_text) * query_count * (1e-3 + 1e-8 * entity_count)
    seconds_per_query = (4e-5 + 2e-7 * preset.dim) * (1 + (entity_count > MAX_EXACT_SEARCH_SIZE))
    proposals = seconds_per_query * (scaled_size + 20_000) * embedding_count
    return 1 + (text + indexes + embeddings + rules + reranker + proposals) / float(threads**0.85)


def parse_duration(time_budget: float | str) -> float:
    """Return the seconds in a number, or in text such as "90s", "10 min" or "1.5h"."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]*)", str(time_budget).strip().lower())
    for pattern, seconds in _SECONDS_BY_UNIT.items():
        if match and float(match[1]) > 0 and re.fullmatch(pattern, match[2]):
            return float(match[1]) * seconds
    raise FactfillError(
        f"`time_budget` must be a duration such as 90s, 10m or 2h, not {time_budget!r}"
    )


def _choose_within_budget(
    budget_seconds: float, split: DataSplit, text_bytes: int, threads: int
) -> Preset:
    for preset in PRESETS.values():
        seconds = estimate_training_seconds(preset, split, text_bytes, threads)
        estimate = f"the {preset.name} plan should take about {seconds:,.0f} s"
        if seconds <= budget_seconds:
            logger.info(f"{estimate}; `plan={preset.name!r}` repeats it")
            return preset
    logger.warning(f"even {estimate}, which is over budget")
    return preset
