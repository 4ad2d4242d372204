# The files of the image that `schedforge release` makes, for teams that must use `docker build`.
# The context is a release folder; see docs/releasing.md.
ARG BASE=scratch
FROM ${BASE}
ARG PROGRAM=kube-scheduler
ARG TARGETARCH=amd64
# kubeadm's kubeconfig can be read by root alone.
ARG USER=0:0
COPY ${PROGRAM}-linux-${TARGETARCH} /usr/local/bin/${PROGRAM}
COPY THIRD_PARTY_NOTICES.txt /usr/share/doc/${PROGRAM}/THIRD_PARTY_NOTICES.txt
ENV PATH=/usr/local/bin:/usr/bin:/bin
USER ${USER}
# This form takes no arguments from the build. For another program, give --entrypoint or a pod's `command`.
ENTRYPOINT ["/usr/local/bin/kube-scheduler"]
