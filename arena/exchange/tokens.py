"""API tokens. Only a hash is stored, so a copy of the database opens nothing."""

import secrets

from django.contrib.auth.models import User
from django.utils import timezone

from arena.accounts.links import hashed
from arena.catalog.models import Arena
from arena.exchange.models import Token


def new_token(arena: Arena, user: User, name: str, scopes: list[str]) -> str:
    secret = f"arena_{secrets.token_urlsafe(32)}"
    arena.tokens.create(user=user, name=name, scopes=scopes, secret_hash=hashed(secret))
    return secret


def find_token(secret: str) -> Token | None:
    usable = Token.objects.filter(secret_hash=hashed(secret), revoked=False, user__is_active=True)
    token, today = usable.select_related("user", "arena").first(), timezone.now().date()
    # By the day, so that reading does not mean writing.
    if token and token.last_used != today:
        usable.update(last_used=today)
    return token
