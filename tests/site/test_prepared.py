from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.db.models import Count, F, Min
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arena import prepared
from arena.catalog.models import Arena, Contestant
from arena.database import storable


def named(name, since):
    return Contestant.objects.filter(name=name, arena__created__gt=since).select_related("arena")


prepared_named = prepared.select(named)
YESTERDAY = timezone.now() - timedelta(days=1)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(max_size=20).map(storable) | st.sampled_from(["%s", "' OR ''='", "%"]))
def test_a_prepared_query_finds_what_the_orm_finds(arena, name):
    arena.contestants.get_or_create(name=name, parameters={"seed": 1})
    [found], [expected] = prepared_named(name, YESTERDAY), named(name, YESTERDAY)
    assert (found.pk, found.parameters, found.arena.created) == (expected.pk, {"seed": 1}, arena.created)
    assert prepared_named(name, timezone.now()) == []


def test_threads_do_not_get_each_others_rows(arena):
    names = [arena.contestants.create(name=str(number)).name for number in range(4)]

    def found_by(name):
        try:
            return {prepared_named(name, YESTERDAY)[0].name for _ in range(100)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(found_by, names)) == [{name} for name in names]


def test_an_update_counts_its_rows_and_totals_of_no_rows_are_one_row(arena):
    @prepared.update
    def add_tokens(slug, tokens):
        return prepared.Change(Arena.objects.filter(slug=slug), {"daily_tokens": F("daily_tokens") + tokens})

    @prepared.select
    def totals(slug):
        return prepared.totals(Arena.objects.filter(slug=slug), Count("pk"), Min("daily_tokens"))

    assert [add_tokens("demo", 5), add_tokens("other", 6), add_tokens("demo", 7)] == [1, 0, 1]
    assert (totals("demo"), totals("other")) == ([(1, arena.daily_tokens + 12)], [(0, None)])
