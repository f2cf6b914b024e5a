"""Trains the starter's versions on the given long tables, with default settings, and replaces the packaged ones.

Usage: train_starter.py TABLE... [--year YEAR]...
"""

import argparse
import os
import tempfile
from datetime import date

from nextclose.models.runtimes.process import claim_process

claim_process()

from nextclose import storage
from nextclose.app.cli import console
from nextclose.app.cli.models import print_card
from nextclose.evaluation.corpus import load_corpus
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.models.config import Config
from nextclose.training.trainer import train

YEARS = (2016, 2019, 2022, 2024)
RELEASED = {"20241230-a9fd02"}  # programs may pin these, so they stay

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="+")
parser.add_argument("--year", type=int, action="append")
arguments = parser.parse_args()

for year in arguments.year or YEARS:
    until = date(year, 12, 30)  # KRX is closed on the 31st, and its last close is to be an unseen origin too
    with tempfile.TemporaryDirectory() as home, console.progress() as progress:
        with Workspace(Settings(home=home, source=os.pathsep.join(arguments.tables))) as workspace:
            panel = load_corpus(workspace, None, until, until, None, progress).panel
            catalogue = workspace.registry.catalogue
        del workspace  # and the tables with it
        trained = train(panel, Config(), "starter", progress=progress)
    for old in catalogue.starters:
        if old.trained_until.year == year and old.version not in RELEASED:
            storage.remove(catalogue.folder(old))
    trained.store(catalogue)
    print_card(trained.card)
