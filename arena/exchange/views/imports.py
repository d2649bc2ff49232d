"""Uploading votes, checking what was understood, and undoing an import."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from arena.accounts.staff import staff_only
from arena.battles.models import Import
from arena.catalog.models import Arena
from arena.database import storable
from arena.exchange import tasks
from arena.exchange.forms import ColumnsForm
from arena.exchange.importing.undoing import undo
from arena.exchange.models import Upload

PART_BYTES = 4_000_000
# A file this small takes less time than the wait for a worker would.
INLINE_BYTES = 1_000_000


@staff_only
def imports_page(request: HttpRequest, slug: str) -> HttpResponse:
    arena = get_object_or_404(Arena, slug=slug)
    if file := request.FILES.get("file"):
        upload = arena.uploads.create(file_name=storable(file.name or "votes"), size=file.size or 0)
        while data := file.read(PART_BYTES):
            upload.parts.create(data=data)
        return start(upload, Upload.Status.READING)
    if request.method == "POST":
        messages.error(request, "Choose a file of votes.")
    context = {
        "arena": arena,
        "tab": "import",
        "uploads": arena.uploads.exclude(status__in=[Upload.Status.ARRIVING, Upload.Status.DONE]).order_by(
            "-pk"
        ),
        "imports": arena.imports.filter(visible=True).order_by("-pk"),
    }
    return render(request, "exchange/imports.html", context)


@staff_only
def upload_page(request: HttpRequest, slug: str, id: int) -> HttpResponse:
    upload = get_object_or_404(Upload, arena__slug=slug, pk=id)
    form = ColumnsForm(request.POST or None, upload.preview.get("columns", []), upload.columns)
    if request.method == "POST" and upload.status == Upload.Status.PREVIEWED:
        if "discard" in request.POST:
            upload.delete()
            return redirect("imports", slug)
        if form.is_valid():
            # Other columns may give other models, and nothing is imported unseen.
            same_columns = form.chosen() == upload.columns
            upload.columns, upload.names = form.chosen(), new_names(request, upload) if same_columns else {}
            go_ahead = same_columns and "import" in request.POST
            return start(upload, Upload.Status.IMPORTING if go_ahead else Upload.Status.READING)
    models = [
        model | {"new": upload.names.get(model["name"], "")} for model in upload.preview.get("names", [])
    ]
    context = {"arena": upload.arena, "tab": "import", "upload": upload, "form": form, "models": models}
    context["look_alikes"] = sum("like" in model and not model["new"] for model in models)
    return render(request, "exchange/upload.html", context)


def new_names(request: HttpRequest, upload: Upload) -> dict[str, str]:
    from ratings.reading.cells import tidy_name

    names = {}
    for number, model in enumerate(upload.preview.get("names", [])):
        typed = tidy_name(storable(request.POST.get(f"name-{number}", "")))
        if new := typed or ("merge" in request.POST and model.get("like")):
            names[model["name"]] = new
    return names


def start(upload: Upload, step: Upload.Status) -> HttpResponse:
    # Of two clicks, one finds it as it was.
    unchanged = Upload.objects.filter(pk=upload.pk, status=upload.status)
    if unchanged.update(status=step, columns=upload.columns, names=upload.names, result=None):
        if upload.size > INLINE_BYTES:
            tasks.advance_upload(upload.pk)
        else:
            from arena.exchange.importing.uploads import advance

            advance(upload.pk)
    return redirect("import-preview", upload.arena.slug, upload.pk)


@require_POST
@staff_only
def undo_import(request: HttpRequest, slug: str, id: int) -> HttpResponse:
    record = get_object_or_404(Import, arena__slug=slug, pk=id)
    try:
        undo(record)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        tasks.delete_import(record.pk)
        messages.success(request, f"The votes from {record} are removed.")
    return redirect("imports", slug)
