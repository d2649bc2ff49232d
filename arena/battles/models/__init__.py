from arena.battles.models.answer import Answer, Generation
from arena.battles.models.battle import Battle, Feedback, Spending, Turn
from arena.battles.models.vote import Import, Revision, Vote
from arena.battles.models.voter import Voter

__all__ = [
    "Answer",
    "Battle",
    "Feedback",
    "Generation",
    "Import",
    "Revision",
    "Spending",
    "Turn",
    "Vote",
    "Voter",
]
