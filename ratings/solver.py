"""Newton's method for a logistic design, with a normal prior whose spread is learned along the way."""

from dataclasses import dataclass

import numpy as np

from ratings.design import Curvature, Design
from ratings.errors import RatingsError
from ratings.information import UNDETERMINED, Information, information
from ratings.pairs import Pairs
from ratings.scale import Floats

# The learned spread leans on imagined models of a usual spread, which keeps it from zero and infinity.
USUAL_SPREAD = 0.9
IMAGINED_MODELS = 2
COEFFICIENT_PRECISION = 1.0  # features are scaled, so an effect beyond ±2 log odds would be a surprise
TOLERANCE = 1e-5  # of the last step; the error left after it is far smaller
MOST_STEPS = 500


@dataclass(frozen=True, eq=False)
class Solution:
    design: Design
    parameters: Floats
    precision: float  # of the prior on each strength
    information: Information

    @property
    def strength(self) -> Floats:
        return self.parameters[: self.design.pairs.models]

    @property
    def dispersion(self) -> float:
        return self.design.dispersion(self.information.curvature)

    @property
    def spread(self) -> float | None:
        """The prior's standard deviation, in log odds."""
        return (self.dispersion / self.precision) ** 0.5 if self.precision else None

    def deviations(self, random: np.random.Generator, rounds: int) -> Floats:
        """The score bootstrap (Kline and Santos, 2012), as (parameters, rounds).

        Each round redraws the luck of the votes and the centre of the prior, and takes one Newton step.
        """
        fitted = self.information
        noise = information(
            self.design.pairs, self.design.noise(fitted.curvature), self.dispersion * fitted.diagonal
        )
        return fitted.solve(noise.draw(random, rounds))


def solve(design: Design, prior: float | None, start: Floats | None = None) -> Solution:
    """Maximise the posterior. `prior` is its precision: None to learn it, 0 for maximum likelihood."""
    pairs = design.pairs
    models, features = pairs.models, len(design.columns)
    parameters = np.zeros(models + features) if start is None else start
    precision = USUAL_SPREAD**-2 if prior is None else prior
    gradient, curvature = design.derivatives(parameters)
    for _ in range(MOST_STEPS):
        if prior is None and parameters[:models].any():
            precision = _learn_precision(design, curvature, parameters[:models], precision)
        penalty = _penalty(precision, models, features)
        matrix = information(pairs, curvature, penalty if precision else _pins(pairs, features))
        slope = gradient - penalty * parameters
        step = matrix.solve(slope)
        step[:models] = pairs.centre(step[:models])
        if np.abs(step).max() < TOLERANCE:
            if features and not precision:
                _require_distinct_features(matrix)
            return Solution(design, parameters + step, precision, matrix)
        for _ in range(40):
            gradient, curvature = design.derivatives(parameters + step)
            if np.linalg.norm(gradient - penalty * (parameters + step)) < np.linalg.norm(slope):
                break
            step /= 2
        else:
            break
        parameters = parameters + step
    raise RatingsError(UNDETERMINED)


def _penalty(precision: float, models: int, features: int) -> Floats:
    return np.repeat([precision, COEFFICIENT_PRECISION if precision else 0.0], [models, features])


def _pins(pairs: Pairs, features: int) -> Floats:
    """Without a prior only differences are known, so each step holds one model of each group still."""
    pins = np.zeros(pairs.models + features)
    pins[[group[0] for group in pairs.members]] = 1
    return pins


def _require_distinct_features(matrix: Information) -> None:
    """A feature that the others can imitate has a variance that only rounding keeps finite."""
    models, features = matrix.pairs.models, len(matrix.corner)
    variances = matrix.solve(np.eye(models + features, features, -models))[models:].diagonal()
    inflation = variances * matrix.corner.diagonal()
    if not ((inflation > 0) & (inflation < 1e9)).all():
        raise RatingsError(UNDETERMINED)


def _learn_precision(design: Design, curvature: Curvature, strength: Floats, precision: float) -> float:
    """One step of MacKay's update: the spread of the strengths, over how many of them the votes determine."""
    matrix = information(design.pairs, curvature, _penalty(precision, len(strength), len(design.columns)))
    determined = len(strength) - precision * matrix.variances().sum()
    variance = (strength @ strength + IMAGINED_MODELS * USUAL_SPREAD**2) / (determined + IMAGINED_MODELS)
    return float(design.dispersion(curvature) / variance)
