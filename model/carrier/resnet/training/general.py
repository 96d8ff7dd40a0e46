"""`make model`: trains the IQ-ResNet that ships with hertzforge."""

import logging
import sys
from pathlib import Path

from ..recipes import GENERAL
from ..shipped import ship
from .trainer import train

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    ship(train(GENERAL, folder=Path(sys.argv[1])))
