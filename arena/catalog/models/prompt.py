from django.db import models
from django.db.models import Q

from arena.catalog.models.arena import Arena
from arena.providers.calls import Message


class Prompt(models.Model):
    """What both sides are asked: one of an admin's prompt set, or what a voter typed for one battle."""

    arena = models.ForeignKey(Arena, models.CASCADE, related_name="prompts")
    # Votes carry this as their question id. Typed prompts with the same text share it.
    key = models.CharField(max_length=200)
    typed = models.BooleanField(default=False)
    # Where a typed prompt may be sent: the arena's providers when it was typed, as its voter was told.
    providers = models.JSONField(default=list, blank=True, editable=False)
    # Ends with the user's question. Anything before it is an earlier conversation.
    messages = models.JSONField()
    follow_ups = models.JSONField(default=list, blank=True)
    context = models.TextField(blank=True)
    references = models.JSONField(default=list, blank=True)
    category = models.CharField(max_length=100, blank=True)
    language = models.CharField(max_length=40, blank=True)

    class Meta:
        indexes = [models.Index(fields=["arena", "typed"])]
        constraints = [
            models.UniqueConstraint(fields=["arena", "key"], condition=Q(typed=False), name="set_keys_differ")
        ]

    def __str__(self) -> str:
        return self.question[:80]

    @property
    def question(self) -> str:
        return str(self.messages[-1]["content"])

    @property
    def questions(self) -> list[str]:
        return [self.question, *self.follow_ups]

    def conversation(self, answers: list[str], follow_ups: list[str]) -> list[Message]:
        """What a model is sent once it has given `answers`, each of which met one of the `follow_ups`."""
        messages: list[Message] = [{"role": "system", "content": self.context}] if self.context else []
        messages += self.messages
        for answer, question in zip(answers, follow_ups, strict=True):
            # Anthropic refuses an empty message.
            messages.append({"role": "assistant", "content": answer or "…"})
            messages.append({"role": "user", "content": question})
        return messages
