from django.contrib.auth import login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from arena.accounts.forms import FirstAdminForm
from arena.accounts.links import usable


@never_cache
def sign_in_link(request: HttpRequest) -> HttpResponse:
    """Only the form uses the link up, so a chat program's preview of it does no harm."""
    links = usable(request.GET.get("token", ""))
    if link := links.first():
        form = None if link.user else FirstAdminForm(request.POST or None)
        if request.method != "POST" or (form and not form.is_valid()):
            return render(request, "accounts/link.html", {"form": form, "account": link.user})
        with transaction.atomic():
            # Of two requests at once, one deletes the link.
            if links.delete()[0]:
                login(request, form.save() if form else link.user)
                return redirect("home")
    return render(request, "accounts/link_spent.html", status=403)
