module example.com/plugins

go 1.26.0

require k8s.io/kubernetes v1.37.2
