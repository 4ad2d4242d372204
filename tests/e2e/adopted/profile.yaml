apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: quota
    plugins:
      multiPoint:
        enabled: [{name: Quota}]
    pluginConfig:
      - {name: Quota, args: {quota: team}}
