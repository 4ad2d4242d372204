// Package quota is a plugin whose constructor takes typed arguments and reads a custom resource.
package quota

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	fwk "k8s.io/kube-scheduler/framework"

	"example.com/plugins/apis"
)

type plugin struct{}

func (plugin) Name() string { return "Quota" }

func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	quotas := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "quotas"}
	client := dynamic.NewForConfigOrDie(handle.KubeConfig()).Resource(quotas)
	_, err := client.Get(ctx, args.(*apis.QuotaArgs).Quota, metav1.GetOptions{})
	return plugin{}, err
}
