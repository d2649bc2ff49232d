"""Who may take an arena's data. Pages and the API ask here."""

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser
from django.db.models import QuerySet
from django.utils import timezone

from arena.catalog.models import Arena
from arena.exchange.models import Token
from arena.leaderboards.models import Snapshot

User = AbstractBaseUser | AnonymousUser


def is_staff(user: User) -> bool:
    return getattr(user, "is_staff", False)


def may_export(user: User, arena: Arena) -> bool:
    return is_staff(user) or (user.is_authenticated and arena.researchers.filter(user=user.pk).exists())


def scopes_of(user: User, arena: Arena) -> list[Token.Scope]:
    if is_staff(user):
        return list(Token.Scope)
    return [Token.Scope.EXPORTS] if may_export(user, arena) else []


def exportable_snapshots(arena: Arena, *, is_admin: bool) -> QuerySet[Snapshot]:
    return arena.snapshots.all() if is_admin else arena.snapshots.exclude(embargo__gt=timezone.now())
