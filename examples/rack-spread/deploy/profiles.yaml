# A replacement for the cluster's own scheduler, so the stock rights are enough.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  # Prefers the rack with the fewest pods of the same group.
  - schedulerName: rack-spread
    plugins:
      multiPoint:
        enabled:
          - name: RackSpread
            weight: 10
    pluginConfig:
      - name: RackSpread
        args:
          rackLabel: example.com/rack
          groupLabel: app

  # Never puts two pods of a group in one rack: for quorum members.
  - schedulerName: rack-strict
    plugins:
      multiPoint:
        enabled:
          - name: RackSpread
    pluginConfig:
      - name: RackSpread
        args:
          rackLabel: example.com/rack
          groupLabel: app
          maxPerRack: 1
