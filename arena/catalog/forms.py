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
        help_text="Stored encrypted and never shown again. A local server may need none.",
        error_messages={"invalid": "A key has no spaces or accented letters. Copy it again."},
    )

    class Meta:
        model = Endpoint
        fields = ["name", "protocol", "url", "key", "max_concurrent", "timeout"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.encrypted_key or self.instance.key_variable:
            self.fields["key"].help_text = "It has a key. Leave this empty to keep it."

    def ask_for_the_key_again(self) -> None:
        """A form comes back without its key, and would then be saved with none."""
        self["key"].help_text = "Enter it again: the site never sends a key back to the browser."
        self.fields["key"].widget.attrs["required"] = True

    def save(self, commit: bool = True) -> Any:
        if self.cleaned_data["key"]:
            self.instance.set_key(self.cleaned_data["key"])
        return super().save(commit)
