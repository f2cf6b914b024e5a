"""Many trainings on one dataset, whose features are computed once."""

from dataclasses import replace
from functools import cache

import numpy as np

from nextclose.models.bundle import compiled
from nextclose.models.config import Config
from nextclose.models.inputs import Inputs, input_names
from nextclose.models.networks import Statistics
from nextclose.training import corpus
from nextclose.training.dataset import Dataset
from nextclose.training.progress import silent
from nextclose.training.recipe import DefaultRecipe


class Trial:
    def __init__(self, series, until, origins):
        self.names = input_names(series[0])
        self.dataset = Dataset.of(corpus.until(series, until), self.names, Config())
        self.inputs = cache(lambda window: Inputs.of(origins, self.names, window))

    def epochs(self, batches):
        return batches * Config().batch_size / len(self.dataset.training)

    def run(self, config, without=()):
        """The quantiles at the origins, and the network's size."""
        kept = [place for place, name in enumerate(self.names) if name.partition(".")[0] not in without]
        whole = self.dataset
        dataset = replace(
            whole,
            names=tuple(self.names[place] for place in kept),
            inputs=replace(whole.inputs, table=whole.inputs.table.take(kept, axis=1), window=config.days_read),
            statistics=Statistics(whole.statistics.mean[kept], whole.statistics.deviation[kept]),
        )
        recipe = DefaultRecipe(dataset, config, None, silent)
        recipe.train()
        recipe.finish()
        inputs = self.inputs(config.days_read)
        call = compiled(recipe.network)
        parts = [
            call(inputs.windows(slice(start, start + 2000)).take(kept, axis=2)) for start in range(0, len(inputs), 2000)
        ]
        return np.concatenate(parts) * inputs.scales[:, None, None], recipe.network.count_params()
