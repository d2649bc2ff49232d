from arena.battles.models.answer import Answer, Generation
from arena.battles.models.battle import Battle, Feedback, QueuedPair, Spending, Turn
from arena.battles.models.vote import Import, Revision, Vote
from arena.battles.models.voter import Voter

__all__ = [
    "Answer",
    "Battle",
    "Feedback",
    "Generation",
    "Import",
    "QueuedPair",
    "Revision",
    "Spending",
    "Turn",
    "Vote",
    "Voter",
]
