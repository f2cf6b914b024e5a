"""Trains the starter on all of the given long tables, with default settings, and replaces the packaged one."""

import sys
from pathlib import Path

from nextclose import storage
from nextclose.app.cli import console
from nextclose.app.cli.models import print_card
from nextclose.market import bulk
from nextclose.market.calendars import Markets
from nextclose.market.local.source import LocalSource
from nextclose.market.source import utc_now
from nextclose.models import bundle
from nextclose.models.config import Config
from nextclose.models.registry import STARTER
from nextclose.training.corpus import Corpus
from nextclose.training.trainer import train

source = LocalSource([Path(name) for name in sys.argv[1:]], Markets(), utc_now)
with console.progress() as progress:
    trained = train(
        Corpus.load(source, bulk.expand(source, ["LOCAL"])).histories, Config(), "starter", progress=progress
    )
if STARTER.exists():
    storage.remove(STARTER)
bundle.save(STARTER, trained.network, trained.card)
print_card(trained.card)
