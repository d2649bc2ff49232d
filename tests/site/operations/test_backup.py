import json
import sqlite3
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from arena.battles.models import Vote
from arena.catalog.models import Arena
from tests import services
from tests.site.processes import run

TEXT = "Tab\there, \\N, “quotes”, 😀\nand a second line"


@pytest.fixture
def backup(pair, endpoint, voter, staff, work, tmp_path):
    endpoint.set_key("sk-very-secret")
    endpoint.save()
    voter.ask(TEXT)
    voter.vote()
    work()
    call_command("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def contents(path):
    with ZipFile(path) as archive:
        return {name: [json.loads(line) for line in archive.open(name)] for name in archive.namelist()}


def test_a_site_moves_to_the_other_database_and_back_unchanged(backup, tmp_path):
    if not services.program("postgres"):
        pytest.skip("PostgreSQL is not installed")
    with services.postgres() as database:
        on_postgres = {"DATABASE_URL": database.url}
        restored = run(tmp_path / "one", "restore", backup, **on_postgres)
        assert restored.stdout == "Restored 1 arenas and 1 votes.\n"
        assert "The key for Scripted needs the old site's secret" in restored.stderr
        run(tmp_path / "one", "backup", tmp_path / "second.zip", **on_postgres)
        # New rows get ids beyond the restored ones.
        (tmp_path / "votes.csv").write_text("model_a,model_b,winner\nx,y,tie\n")
        assert not run(
            tmp_path / "one", "import", tmp_path / "votes.csv", "--arena", "new", **on_postgres
        ).returncode
    run(tmp_path / "two", "restore", tmp_path / "second.zip")
    run(tmp_path / "two", "backup", tmp_path / "third.zip")
    assert contents(backup) == contents(tmp_path / "second.zip") == contents(tmp_path / "third.zip")


def test_a_backup_has_every_table_but_no_key_or_session(backup, settings):
    tables = contents(backup)
    left_out = {model._meta.db_table for model in apps.get_models()} - {
        name.removesuffix(".jsonl") for name in tables
    }
    assert left_out == {"django_session", "accounts_signinlink", "accounts_signinattempt"}
    assert tables["leaderboards_snapshot.jsonl"][1:]
    assert TEXT in tables["battles_turn.jsonl"][1][0]
    assert "sk-very-secret" not in str(tables)
    assert settings.SECRET_KEY not in str(tables)
    assert backup.stat().st_mode & 0o777 == 0o600
    with pytest.raises(CommandError, match="exists"):
        call_command("backup", backup)


def test_restore_overwrites_only_when_asked_and_keeps_what_was_there(backup, settings):
    Arena.named("newer")
    with pytest.raises(CommandError, match="add --overwrite"):
        call_command("restore", backup)
    call_command("restore", backup, overwrite=True)
    assert (Arena.objects.get().slug, Vote.objects.count()) == ("demo", 1)
    assert "newer" in str(contents(max(settings.DATA_DIR.glob("before-restore-*.zip"))))


@pytest.mark.parametrize("damage", ["cut", "flipped", "newer"])
def test_a_bad_backup_changes_nothing(backup, damage):
    data, manifest = bytearray(backup.read_bytes()), contents(backup)["manifest.json"][0]
    if damage == "newer":
        with ZipFile(backup, "w") as archive:
            archive.writestr(
                "manifest.json", json.dumps(manifest | {"rows": {}, "migrations": [["battles", "9999"]]})
            )
    else:
        data[data.index(b"battles_vote.jsonl") + 60] ^= 0xFF
        backup.write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    with pytest.raises(CommandError, match="newer release" if damage == "newer" else "damaged"):
        call_command("restore", backup, overwrite=True)
    assert Vote.objects.count() == 1


@pytest.mark.own_database
def test_a_backup_from_before_a_migration_is_brought_up_to_date(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    run(old, "migrate", "battles")
    run(old, "shell", "--no-imports", "-c", "from arena.catalog.models import Arena; Arena.named('kept')")
    run(old, "backup", tmp_path / "old.zip")
    assert "leaderboards_snapshot.jsonl" not in contents(tmp_path / "old.zip")
    assert not run(new, "restore", tmp_path / "old.zip").returncode
    query = "SELECT slug, (SELECT count(*) FROM leaderboards_snapshot) FROM catalog_arena"
    assert sqlite3.connect(new / "arena.sqlite3").execute(query).fetchall() == [("kept", 0)]
