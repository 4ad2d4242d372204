"""Whether all that `lock` would write is ours to write. It is asked before any module is fetched."""

from pipeline.building import ownership as build_ownership
from pipeline.core import ownership
from pipeline.project import lock
from pipeline.project.layout import Project, elsewhere


def require_room(project: Project) -> None:
    in_the_way = list(ownership.blocking_file(project.root, project.lock_name))
    lock_file = project.root / project.lock_name
    if not in_the_way and lock_file.exists() and not lock.is_ours(lock_file):
        in_the_way.append(lock_file)
    ownership.refuse(in_the_way, elsewhere("lockfiles"))
    # `source` is the user's own folder, which they may reach through a link.
    if project.source.exists() and not project.source.is_dir():
        ownership.refuse([project.source], "name another `source` in the recipe")
    build_ownership.require_room(project)
