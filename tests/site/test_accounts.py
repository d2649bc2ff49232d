from datetime import timedelta
from io import StringIO

from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from arena.accounts.links import new_link
from arena.accounts.models import SignInLink

FORM = {"username": "owner", "password1": "a long password", "password2": "a long password"}


def test_the_first_link_creates_one_admin_and_a_preview_does_not_use_it_up(client):
    link, earlier = new_link(None), new_link(None)
    assert link.partition("token=")[2] not in SignInLink.objects.first().token_hash
    assert "Create the first admin" in client.get(link).text
    assert "too short" in client.post(link, FORM | {"password1": "abc", "password2": "abc"}).text
    assert "New arena" in client.post(link, FORM, follow=True).text
    for spent in (link, earlier):
        assert Client().post(spent, FORM | {"username": "second"}).status_code == 403
    assert User.objects.get().is_superuser


def test_an_expired_or_made_up_link_does_nothing(client):
    link = new_link(None)
    SignInLink.objects.update(expires=timezone.now() - timedelta(seconds=1))
    for address in (link, "/sign-in/link/", "/sign-in/link/?token=%00"):
        assert client.post(address, FORM).status_code == 403
    assert not User.objects.exists()


def test_admin_link_signs_the_admin_in_once(staff, client):
    call_command("admin_link", stdout=(printed := StringIO()))
    link = printed.getvalue().strip()
    assert "New arena" in client.post(link, follow=True).text
    assert Client().post(link).status_code == 403
