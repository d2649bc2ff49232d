"""`evaluate`: which method best predicts votes that it has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ratings.clumps import KINDS, Clumps, excess_by_kind
from ratings.errors import RatingsError, require_whole
from ratings.methods import METHODS, method_named
from ratings.methods.fit import Fit, Options
from ratings.methods.rank_centrality import MOST_MODELS
from ratings.metrics import Scores, log_loss, scores
from ratings.notes import left_out_notes
from ratings.pairs import Pairs
from ratings.progress import progress
from ratings.ranking import checked_options, read_some
from ratings.results import Result, Table, counted, listed, plain, shown
from ratings.scale import CONFIDENCE, Floats, Integers, logistic
from ratings.threads import one_blas_thread
from ratings.votes import OUTCOMES, SCORES, Votes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINES = {"win-rate": "Raw win rate", "base-rate": "Base rate", "coin": "Coin"}
SPLITS = ("time", "prompt", "random")
FOLDS = 5  # and one part in this many is the future
FEWEST_TEST_VOTES = 10


@dataclass(frozen=True)
class Difference:
    """How much more cross-entropy `method` has than the best method, on the same votes."""

    method: str
    against: str
    difference: float
    low: float
    high: float
    real: bool  # the interval leaves out zero


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    split: str
    train_votes: int  # in an average fold
    test_votes: int
    unseen_votes: int  # held out but not scored: the training votes did not connect their two models
    methods: tuple[Scores, ...]  # the lowest cross-entropy first
    baselines: tuple[Scores, ...]
    best: str
    differences: tuple[Difference, ...]
    verdict: str
    notes: tuple[str, ...]

    def records(self) -> list[dict[str, Any]]:
        rows = plain(self.methods + self.baselines)
        return [{key: x for key, x in row.items() if not isinstance(x, list | dict)} for row in rows]

    def sentences(self) -> list[str]:
        return [self.verdict, *self.notes]

    def tables(self) -> list[Table]:
        gaps = {x.method: f"{x.difference:+.4f} ({x.low:+.4f} to {x.high:+.4f})" for x in self.differences}
        main, further = [], []
        for x in self.methods + self.baselines:
            main.append([x.title, shown(x.accuracy, ".1%"), f"{x.cross_entropy:.4f}", gaps.get(x.method, "")])
            figures = [x.cross_entropy_bits, x.perplexity, x.brier, x.auc, x.calibration_error]
            further.append([x.title, *(shown(y, ".3f") for y in (*figures, x.three_way_cross_entropy))])
        outcomes = [
            [x.title, name, *(shown(figure, ".3f") for figure in (y.precision, y.recall, y.f1))]
            for x in self.methods
            for name, y in x.outcomes.items()
        ]
        return [
            Table(
                f"Predicting {counted(self.test_votes, 'held-out vote')} from {self.train_votes:,}",
                ["Method", "Accuracy", "Cross-entropy", "Behind the best (95% interval)"],
                main,
            ),
            Table(
                "Other scores",
                ["Method", "Bits", "Perplexity", "Brier", "AUC", "Calibration", "3-way loss"],
                further,
            ),
            Table("By outcome", ["Method", "Outcome", "Precision", "Recall", "F1"], outcomes, words=(0, 1)),
        ]

    def plot(self) -> "Figure":
        from ratings import plots

        return plots.calibration(self.to_dict())


@one_blas_thread()
def evaluate(
    data: Any,
    methods: str | Sequence[str] | None = None,
    *,
    split: str = "time",
    test: Any = None,
    seed: int = 0,
    prior: float | None = None,
    k: float | None = None,
) -> Evaluation:
    """Fit each method (by default all) to some of the votes, and score it on the others.

    `split` is "time" (the last fifth is held out), "prompt" (five folds of whole prompts) or "random" (five
    folds). With `test`, all of `data` trains and those votes are scored instead.
    """
    require_whole(seed=seed)
    with progress("Reading the votes"):
        source = read_some(data)
    fitting = [name for name in METHODS if name != "rank-centrality" or len(source.models) <= MOST_MODELS]
    kinds = {
        name: method_named(name) for name in ([methods] if isinstance(methods, str) else methods or fitting)
    }
    options = checked_options(list(kinds.values()), prior, (), k)
    votes = _essentials(source)
    folds = _folds(votes, split, seed) if test is None else iter([(votes, _essentials(read_some(test)))])

    trained, unseen, tested, predictions = [], 0, [], []
    with progress("Predicting held-out votes"):
        for train, held_out in folds:
            known = _connected(train, held_out)
            unseen += len(held_out) - len(known)
            if len(known):
                trained.append(len(train))
                tested.append(known)
                predictions.append(_predict(kinds, options, train, known.sided_pairs))
    if (total := sum(map(len, tested))) < FEWEST_TEST_VOTES:
        raise RatingsError(
            f"Too few votes to evaluate: {total} can be held out on models that the rest connect, and it "
            f"takes {FEWEST_TEST_VOTES}. That is about {FEWEST_TEST_VOTES * FOLDS} votes in all."
        )

    cells = [fold.sided_pairs for fold in tested]
    pairs = Pairs(
        len(votes.models),
        *(np.concatenate([getattr(x, part) for x in cells]) for part in ("a", "b", "counts")),
    )
    titles = {name: kind.title for name, kind in kinds.items()} | BASELINES
    predicted = {name: np.hstack([fold[name] for fold in predictions]) for name in titles}
    scored = {name: scores(name, titles[name], pairs, *predicted[name]) for name in titles}
    ranked = sorted(kinds, key=lambda name: scored[name].cross_entropy)
    differences, clumps = _differences(tested, {name: predicted[name][0] for name in (*ranked, *BASELINES)})
    split = split if test is None else "given"
    return Evaluation(
        split=split,
        train_votes=round(sum(trained) / len(trained)),
        test_votes=total,
        unseen_votes=unseen,
        methods=tuple(scored[name] for name in ranked),
        baselines=tuple(scored[name] for name in BASELINES),
        best=ranked[0],
        differences=differences,
        verdict=_verdict(differences, titles),
        notes=tuple(_notes(source, split, unseen, clumps)),
    )


def _essentials(votes: Votes) -> Votes:
    columns = ("model_a", "model_b", "winner", "time", "count", *KINDS)
    kept = Votes(votes.frame.select(name for name in columns if name in votes.frame.columns)).one_by_one()
    frame = kept.frame.drop("time", strict=False)
    if votes.winners_first:
        # Otherwise "A wins" would predict perfectly.
        swap = pl.Series(np.random.default_rng(0).random(frame.height) < 0.5)
        frame = frame.with_columns(
            model_a=frame["model_b"].zip_with(swap, frame["model_a"]),
            model_b=frame["model_a"].zip_with(swap, frame["model_b"]),
            winner=pl.Series(OUTCOMES, dtype=frame.schema["winner"]).gather(swap.cast(pl.UInt32)),
        )
    return Votes(frame)


def _folds(votes: Votes, split: str, seed: int) -> Iterator[tuple[Votes, Votes]]:
    if split not in SPLITS:
        raise RatingsError(f"There is no split {split!r}. Choose from {', '.join(SPLITS)}.")
    frame, random = votes.frame, np.random.default_rng(seed)
    if split == "time":
        past = frame.height - frame.height // FOLDS
        yield Votes(frame[:past]), Votes(frame[past:])
        return
    fold = random.permutation(frame.height) % FOLDS
    if split == "prompt":
        if "prompt" not in frame.columns or len(clumps := Clumps.of(votes, "prompt")) < 2:
            raise RatingsError("Folds by prompt need a `prompt` column with at least two prompts.")
        fold[clumps.rows] = np.repeat(
            random.permutation(len(clumps)) % FOLDS, np.diff(clumps.ends, prepend=0)
        )
    for number in range(FOLDS):
        yield Votes(frame.filter(fold != number)), Votes(frame.filter(fold == number))


def _connected(train: Votes, test: Votes) -> Votes:
    """The test votes whose two models are in one group of the training votes."""
    frame = test.frame
    if not len(train) or not len(test):
        return Votes(frame.clear())
    if test.models != train.models:
        sides = pl.col("model_a", "model_b").cast(pl.String).cast(train.frame.schema["model_a"], strict=False)
        frame = frame.with_columns(sides).drop_nulls(["model_a", "model_b"])
    group, renamed = train.pairs.group, Votes(frame)
    return Votes(frame.filter(group[renamed.codes("model_a")] == group[renamed.codes("model_b")]))


def _predict(kinds: dict[str, type[Fit]], options: Options, train: Votes, test: Pairs) -> dict[str, Floats]:
    """For each method and baseline, (2, pairs): side A's expected score, and the chance of a tie."""
    pairs, even = train.pairs, np.full(len(test.a), 0.5)
    tie_rate = (pairs.ties.sum() + 0.5) / (len(train) + 1)

    def with_ties(chance: Floats, tie: Floats | None = None) -> Floats:
        # A method without a view of ties gets the training votes' rate, where its prediction leaves room.
        usual = np.minimum(tie_rate, 1.9 * np.minimum(chance, 1 - chance))
        return np.array([chance, usual if tie is None else tie])

    predictions = {}
    for name, kind in kinds.items():
        fit = kind(train, options)
        predictions[name] = with_ties(fit.expected_score(test.a, test.b), fit.tie_chance(test.a, test.b))
    won = pairs.by_model(pairs.score, pairs.votes - pairs.score)
    form = np.log((won + 1) / (pairs.by_model(pairs.votes) - won + 1))
    side_a = (train.sided_pairs.score.sum() + 1) / (len(train) + 2)
    return predictions | {
        "win-rate": with_ties(logistic(form[test.a] - form[test.b])),
        "base-rate": with_ties(2 * side_a * even),
        "coin": with_ties(even, even * 2 / 3),
    }


def _differences(
    tested: Sequence[Votes], chances: dict[str, Floats]
) -> tuple[tuple[Difference, ...], list[str]]:
    """Paired intervals against the first predictor, and the clumps that they allow for."""
    from scipy.special import stdtrit

    best, *others = chances
    cells, first = [], 0
    for fold in tested:
        pairs = fold.sided_pairs
        pair = first + pairs.find(fold.codes("model_a"), fold.codes("model_b"))
        cells.append(4 * pair + fold.codes("winner"))
        first += len(pairs.a)
    cell, votes = np.concatenate(cells), Votes(pl.concat([fold.frame for fold in tested]))
    losses = np.array([log_loss(SCORES, chance[:, None]).ravel() for chance in chances.values()])
    gaps = losses[1:] - losses[0]  # (others, pairs × outcomes)
    share = np.bincount(cell, minlength=gaps.shape[1]) / len(cell)
    mean = gaps @ share
    gaps -= mean[:, None]

    def terms(rows: Integers) -> tuple[Integers, Floats, Floats]:
        return np.arange(len(others))[:, None], gaps[:, cell[rows]], np.ones(1)

    level = (1 + CONFIDENCE) / 2
    squared_reach = stdtrit(len(cell) - 1, level) ** 2 * (gaps**2 @ share) / (len(cell) - 1)
    clumps = []
    for kind, (number, excess) in excess_by_kind(votes, terms, len(others)).items():
        clumps.append(counted(number, kind))
        squared_reach += stdtrit(excess.freedom, level) ** 2 * excess.variance / len(cell) ** 2
    return tuple(
        Difference(name, best, gap, gap - reach, gap + reach, abs(gap) > reach + 1e-12)
        for name, gap, reach in zip(others, mean.tolist(), np.sqrt(squared_reach).tolist(), strict=True)
    ), clumps


def _verdict(differences: Sequence[Difference], titles: dict[str, str]) -> str:
    best = titles[differences[0].against]
    rivals = [x for x in differences if x.method not in BASELINES]
    baselines = {x.method: x for x in differences if x.method in BASELINES}
    if not (baselines["coin"].real and baselines["coin"].difference > 0):
        return f"{best} does best, but not clearly better than a coin, so these votes cannot choose a method."
    sentences = [f"{best} predicts held-out votes {'best' if rivals else 'better than a coin'}."]
    if beaten := [titles[x.method] for x in rivals if x.real]:
        sentences.append(f"Its lead over {listed(beaten)} is real.")
    if close := [titles[x.method] for x in rivals if not x.real]:
        sentences.append(f"Its lead over {listed(close)} could be chance.")
    if better := [titles[x.method].lower() for x in baselines.values() if x.real and x.difference < 0]:
        sentences.append(f"However, the {listed(better)} predicts better still.")
    return " ".join(sentences)


def _notes(votes: Votes, split: str, unseen: int, clumps: Sequence[str]) -> list[str]:
    notes = left_out_notes(votes)
    if split == "time" and not votes.timed:
        notes.append(
            "The votes have no times, so the last fifth of the rows stood for the future."
            if votes.ordered
            else "Counts have no order, so a random fifth of the votes was held out."
        )
    if clumps:
        notes.append(f"The intervals allow for the held-out votes coming from {listed(clumps)}.")
    if unseen:
        notes.append(
            f"Not scored: {counted(unseen, 'held-out vote')} on models that training did not connect."
        )
    return notes
