from typing import Any

from django import forms

from arena.catalog.models import Endpoint


class EndpointForm(forms.ModelForm[Endpoint]):
    key = forms.RegexField(
        r"^[!-~]+$",
        label="API key",
        required=False,
        strip=True,
        max_length=4000,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="Stored encrypted and never shown again. If it is empty, any stored key stays.",
        error_messages={"invalid": "A key has no spaces or accented letters. Copy it again."},
    )

    class Meta:
        model = Endpoint
        fields = ["name", "protocol", "url", "key", "max_concurrent", "timeout"]

    def save(self, commit: bool = True) -> Any:
        if self.cleaned_data["key"]:
            self.instance.set_key(self.cleaned_data["key"])
        return super().save(commit)
