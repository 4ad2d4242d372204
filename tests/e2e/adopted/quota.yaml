apiVersion: example.com/v1
kind: Quota
metadata: {name: team}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: quotas.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Quota, plural: quotas}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: quota-reader}
rules:
  - {apiGroups: [example.com], resources: [quotas], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: quota-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: quota-reader}
subjects:
  - {kind: User, name: "system:kube-scheduler"}
