from typing import Any

from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User


class FirstAdminForm(UserCreationForm[User]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Django lists every rule beforehand. Its errors name the one that was broken.
        self.fields["username"].help_text = self.fields["password2"].help_text = ""
        self.fields["password1"].help_text = "At least 8 characters, and hard to guess."
        self.fields["password2"].label = "The password again"

    def save(self, commit: bool = True) -> User:
        self.instance.is_staff = self.instance.is_superuser = True
        return super().save(commit)
