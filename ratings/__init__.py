"""Ratings from pairwise votes, with honest intervals."""

from ratings.board import Board, Standing
from ratings.diagnostics import Diagnosis, diagnose
from ratings.errors import RatingsError
from ratings.evaluation import Evaluation, evaluate
from ratings.methods import METHODS
from ratings.pairing import pair_probabilities
from ratings.ranking import rank
from ratings.reading import read
from ratings.simulation import Simulation, simulate
from ratings.votes import Votes

__version__ = "0.1.0"
__all__ = [
    "METHODS",
    "Board",
    "Diagnosis",
    "Evaluation",
    "RatingsError",
    "Simulation",
    "Standing",
    "Votes",
    "diagnose",
    "evaluate",
    "pair_probabilities",
    "rank",
    "read",
    "simulate",
]
