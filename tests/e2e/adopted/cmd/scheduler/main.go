package main

import (
	"os"

	"k8s.io/component-base/cli"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"example.com/plugins/quota"
)

func main() {
	os.Exit(cli.Run(app.NewSchedulerCommand(app.WithPlugin("Quota", quota.New))))
}
