"""Keeping the project's ordinary `go` commands working once its go.mod has changed."""

from collections.abc import Iterator

from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.errors import PipelineError
from pipeline.core.report import Finding
from pipeline.core.text import listed
from pipeline.go import modfile, versions, workfile
from pipeline.go.command import Go
from pipeline.project import ownvendor
from pipeline.project.layout import Project
from pipeline.project.ownvendor import OwnVendor


def tend(project: Project, go: Go, context: Context) -> Iterator[Finding]:
    vendor = ownvendor.find(project.source, context.environ)
    work = workfile.find(project.source, context.environ)
    if work:
        yield from _workspace(project, workfile.read_if_valid(work), has_vendor=bool(vendor))
    if vendor and vendor.folder.parent == project.source and not work and _is_inconsistent(project, go):
        yield _vendor_again(project, vendor, go, context)


def _workspace(project: Project, work: workfile.WorkFile | None, *, has_vendor: bool) -> Iterator[Finding]:
    if not work or project.source.resolve() not in work.uses:
        return
    needed = modfile.read(project.source / "go.mod").go
    if versions.go_order(work.settings.go or "1.18") < versions.go_order(needed):
        yield Finding(
            "go-work", "warning", f"go.mod needs Go {needed}, which go.work does not allow; run `go work use`"
        )
    if has_vendor:
        yield Finding("own-vendor", "note", "if go.mod has changed, `go` commands need `go work vendor` to be run")


def _is_inconsistent(project: Project, go: Go) -> bool:
    try:
        go.run(project.source, "list", "-mod=vendor", "-e", "-find", "errors")
    except PipelineError as error:
        return "inconsistent vendoring" in error.detail
    return False


def _vendor_again(project: Project, vendor: OwnVendor, go: Go, context: Context) -> Finding:
    """Go refuses a vendor/ of other versions than go.mod's. It is replaced only if no byte of it is the user's own."""
    outdated = "vendor/ no longer matches go.mod, so `go` commands fail until you run `go mod vendor`"
    try:
        with context.cache.scratch() as nowhere:
            edited = ownvendor.edited(vendor, vendor.listing.keys() - {"modules.txt"}, go, nowhere)
        if edited or vendor.folder.is_symlink():
            return Finding("own-vendor", "warning", f"{outdated}, which will drop your {listed(edited, 3) or 'link'}")
        with files.scratch(project.source) as scratch:
            go.run(project.source, "mod", "vendor", "-o", str(scratch / "vendor"))
            (scratch / "vendor").mkdir(exist_ok=True)
            files.replace_folder(scratch / "vendor", vendor.folder)
    except PipelineError as error:
        return Finding("own-vendor", "warning", f"{outdated}; here that failed: {error.reason}")
    return Finding(
        "own-vendor", "note", "vendor/ held no edits, and was made again with `go mod vendor` to match go.mod"
    )
