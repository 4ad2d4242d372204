# The docker sandbox: the pinned Go toolchain on nothing, so no image is pulled and nothing else can reach a build.
# schedforge sends the context: go/ is the toolchain, checked against the lock; empty/ holds the mount points.
FROM scratch
COPY go/ /sandbox/go/
# A new volume takes the owner of the folder that it covers.
COPY --chown=65532:65532 empty/ /sandbox/
USER 65532:65532
WORKDIR /sandbox/work
