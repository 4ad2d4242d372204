"""schedforge: one short recipe in; a kube-scheduler that anyone can rebuild byte for byte out.

The Python interface is `pipeline.api` and `pipeline.sessions`.
"""

from pipeline import old_names

old_names.install()
