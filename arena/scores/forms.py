from typing import Any

from django import forms

from arena.catalog.models import Endpoint
from arena.scores.models import Sheet


class ScoreForm(forms.ModelForm[Sheet]):
    asks_contestants = forms.BooleanField(
        label="Ask the contestants' servers for log-probabilities",
        required=False,
        help_text="Of the prompts, and of any text that you add. vLLM and llama.cpp can give them.",
    )

    class Meta:
        model = Sheet
        fields = ["embedding_endpoint", "embedding_model"]
        labels = {"embedding_endpoint": "Server for semantic similarity", "embedding_model": "Its model"}
        help_texts = {
            "embedding_endpoint": "It is sent the references and the answers.",
            "embedding_model": "An embedding model, such as text-embedding-3-small or nomic-embed-text.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choice: Any = self.fields["embedding_endpoint"]
        choice.queryset = Endpoint.objects.filter(protocol=Endpoint.Protocol.OPENAI, local_model="")
        choice.empty_label = "None"

    def clean(self) -> None:
        if self.cleaned_data.get("embedding_endpoint") and not self.cleaned_data.get("embedding_model"):
            self.add_error("embedding_model", "Say which of the server's models makes the embeddings.")
