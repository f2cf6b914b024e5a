"""Many trainings on one dataset, whose features are computed once."""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.harness import STEPS
from nextclose.evaluation import corpus
from nextclose.features.inputs import Inputs
from nextclose.models.config import Config
from nextclose.models.network import spec_of
from nextclose.models.networks import Statistics
from nextclose.models.runtimes.saved_model import compiled
from nextclose.progress import silent
from nextclose.training.dataset import Dataset
from nextclose.training.recipe import DefaultRecipe


class Trial:
    def __init__(self, series, until, origins):
        self.spec = spec_of(Config()).with_newest_names(series)
        self.dataset = Dataset.of(corpus.until(series, until), self.spec, seed=0)
        self.inputs = cache(lambda window: Inputs.of(origins, replace(self.spec, window=window)))

    def epochs(self, batches):
        return batches * Config().batch_size / len(self.dataset.training)

    def run(self, config, without=()):
        """The quantiles of the benchmark's steps at the origins, and the network's size."""
        whole, names = self.dataset, self.spec.names
        kept = [place for place, name in enumerate(names) if name.partition(".")[0] not in without]
        spec = spec_of(config, tuple(names[place] for place in kept))
        learned = kept[: len(spec.learned)]
        table = whole.inputs.table[:, learned] if without else whole.inputs.table
        dataset = replace(
            whole,
            spec=spec,
            inputs=replace(whole.inputs, table=np.ascontiguousarray(table), window=config.days_read),
            statistics=Statistics(whole.statistics.mean[learned], whole.statistics.deviation[learned]),
        )
        recipe = DefaultRecipe(dataset, config, None, silent)
        recipe.train()
        recipe.finish()
        inputs = self.inputs(config.days_read)
        call = compiled(recipe.network)
        parts = [
            call(inputs.windows(slice(start, start + 2000)).take(kept, axis=2)) for start in range(0, len(inputs), 2000)
        ]
        return np.concatenate(parts)[:, :STEPS] * inputs.scales[:, None, None], recipe.network.count_params()
