from django import forms

from arena.battles.models import Feedback


class FeedbackForm(forms.ModelForm[Feedback]):
    reasons = forms.MultipleChoiceField(
        choices=[(reason, reason) for reason in Feedback.REASONS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = Feedback
        fields = ["reasons", "comment", "unsafe_a", "refusal_a", "unsafe_b", "refusal_b"]
        widgets = {"comment": forms.Textarea(attrs={"rows": 2, "dir": "auto"})}
