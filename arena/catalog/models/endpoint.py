import os
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models

from arena.catalog import keys
from arena.providers.calls import Server


def validate_address(url: str) -> None:
    # Django's URLValidator refuses plain host names, such as a container's.
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise ValidationError("Give the server's full address, such as http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValidationError("Leave passwords and parameters out of the address: it is not kept secret.")


class Endpoint(models.Model):
    """A model server's address and its key."""

    class Protocol(models.TextChoices):
        OPENAI = "openai", "OpenAI-compatible"
        ANTHROPIC = "anthropic", "Anthropic"

    name = models.CharField(max_length=100)
    protocol = models.CharField(max_length=10, choices=Protocol, default=Protocol.OPENAI)
    url = models.CharField(
        "address",
        max_length=500,
        validators=[validate_address],
        help_text="The key goes to this address alone, and is dropped if it changes.",
    )
    encrypted_key = models.TextField(blank=True, editable=False)
    # Only the command line sets this, or an admin page could send any variable to any address.
    key_variable = models.CharField(max_length=100, blank=True, editable=False)
    max_concurrent = models.PositiveSmallIntegerField(
        "most calls at once", default=32, validators=[MinValueValidator(1)]
    )
    timeout = models.FloatField(
        "time-out in seconds",
        default=90,
        validators=[MinValueValidator(0.1)],
        help_text="The longest wait for an answer to start, or to go on.",
    )
    # Set for the models that `arena serve --local-models` runs. Their `url` is empty while they are down.
    local_model = models.CharField(max_length=200, blank=True, editable=False)

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.url = self.url.rstrip("/")
        if before := Endpoint.objects.filter(pk=self.pk).first():
            if before.url != self.url:
                self.key_variable = ""
                if self.encrypted_key == before.encrypted_key:
                    self.encrypted_key = ""
            # The change may be the repair, so try its models again at once.
            self.contestants.update(rested_until=None, failures=0, last_error="")
        super().save(*args, **kwargs)

    @property
    def provider(self) -> str:
        """Who gets what is sent here. The site's own models have a new port at every start."""
        return "local" if self.local_model else self.url

    def set_key(self, key: str) -> None:
        self.encrypted_key, self.key_variable = keys.encrypt(key), ""

    def server(self) -> Server:
        """Raises MissingKey."""
        key = keys.decrypt(self.encrypted_key) if self.encrypted_key else ""
        if self.key_variable and not (key := os.environ.get(self.key_variable, "").strip()):
            raise keys.MissingKey(f"The environment variable {self.key_variable} is not set.")
        return Server(self.protocol, self.url, key, self.timeout, self.max_concurrent, settings.REDIS_URL)
