"""Groups of models that never met."""

from dataclasses import dataclass

from ratings.diagnostics.finding import Finding
from ratings.notes import groups_note, joining_matches
from ratings.votes import Votes


@dataclass(frozen=True)
class Groups(Finding):
    members: tuple[tuple[str, ...], ...]
    matches: tuple[tuple[str, str], ...]  # votes on these would join all groups


def groups(votes: Votes) -> Groups:
    names, matches = votes.models, joining_matches(votes)
    return Groups(
        title="Groups that never met",
        alarm=bool(matches),
        summary=groups_note(matches)
        if matches
        else "Votes link every model to every other, directly or not.",
        members=tuple(tuple(names[model] for model in group) for group in votes.pairs.members),
        matches=tuple(matches),
    )
