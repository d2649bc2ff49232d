from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import UnicodeUsernameValidator

from arena.exchange.exporting.selection import Filters
from arena.exchange.models import Token

DAY = forms.DateInput({"type": "date"})


class ExportForm(forms.Form):
    format = forms.ChoiceField(
        choices={
            "csv": "CSV",
            "jsonl": "JSON Lines",
            "parquet": "Parquet",
            "zip": "Dataset with a data card (zip)",
        },
        required=False,
    )
    content = forms.ChoiceField(
        label="Rows",
        choices={
            "votes": "Votes",
            "text": "Votes with their conversations",
            "preferences": "Prompt, chosen, rejected (for DPO)",
        },
        required=False,
    )
    since = forms.DateField(label="From (UTC)", required=False, widget=DAY)
    until = forms.DateField(label="To", required=False, widget=DAY)
    model = forms.CharField(
        required=False, widget=forms.TextInput({"list": "model-choices", "placeholder": "Any"})
    )
    category = forms.CharField(
        required=False, widget=forms.TextInput({"list": "category-choices", "placeholder": "Any"})
    )
    language = forms.CharField(
        required=False, widget=forms.TextInput({"list": "language-choices", "placeholder": "Any"})
    )
    snapshot = forms.IntegerField(label="Snapshot number", required=False, min_value=1)
    left_out = forms.BooleanField(label="Add the votes that do not count, with the reason", required=False)

    def clean_format(self) -> str:
        return self.cleaned_data["format"] or "csv"

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", "This day is before the first.")

    def filters(self) -> Filters:
        chosen = {name: value for name, value in self.cleaned_data.items() if name != "format"}
        content = chosen.pop("content")
        return Filters(**chosen, text=content == "text", preferences=content == "preferences")


class ColumnsForm(forms.Form):
    """Its fields are the arguments of `ratings.read`."""

    LABELS = {
        "a": "First model",
        "b": "Second model",
        "winner": "Outcome, or winner's name",
        "loser": "Loser's name",
        "score_a": "First model's score",
        "score_b": "Second model's score",
    }

    def __init__(self, data: Any, examples: list[list[str]], chosen: dict[str, str]) -> None:
        super().__init__(data, initial=chosen)
        choices = [("", "—"), *((name, f"{name} ({cell})" if cell else name) for name, cell in examples)]
        for name, label in self.LABELS.items():
            self.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False)

    def chosen(self) -> dict[str, str]:
        return {name: column for name, column in self.cleaned_data.items() if column}


class ResearcherForm(forms.Form):
    username = forms.CharField(max_length=150, validators=[UnicodeUsernameValidator()])
    password = forms.CharField(
        label="Password, for a new account",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave it empty if the account exists.",
    )

    def clean(self) -> None:
        if self.errors:
            return
        username, password = (
            User.normalize_username(self.cleaned_data["username"]),
            self.cleaned_data["password"],
        )
        existing = User.objects.filter(username=username).first()
        self.user = existing or User(username=username)
        if existing and password:
            self.add_error("password", "This account exists, and keeps its password. Leave this empty.")
        elif not existing and not password:
            self.add_error("password", "There is no account of that name. Give a password to make one.")
        elif not existing:
            validate_password(password, self.user)
            self.user.set_password(password)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What it is for, such as “weekly report”.")
    scopes = forms.MultipleChoiceField(error_messages={"required": "Choose what the token may do."})

    def __init__(self, data: Any, allowed: list[Token.Scope]) -> None:
        super().__init__(data)
        self.allowed = allowed
        field = self.fields["scopes"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(scope.value, scope.label) for scope in allowed]
