"""The rating methods. A new one is a subclass of Fit in a file of its own, and a line in METHODS."""

from ratings.errors import RatingsError
from ratings.methods.bradley_terry import BradleyTerry
from ratings.methods.elo import Elo
from ratings.methods.fit import Fit
from ratings.methods.rank_centrality import RankCentrality
from ratings.methods.rao_kupper import RaoKupper
from ratings.methods.true_skill import TrueSkill

METHODS: dict[str, type[Fit]] = {
    "bradley-terry": BradleyTerry,
    "elo": Elo,
    "trueskill": TrueSkill,
    "rao-kupper": RaoKupper,
    "rank-centrality": RankCentrality,
}


def method_named(name: str) -> type[Fit]:
    if not isinstance(name, str) or name not in METHODS:
        raise RatingsError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
