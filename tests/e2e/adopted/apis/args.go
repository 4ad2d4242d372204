// Package apis registers typed arguments with the scheduler's schemes.
package apis

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	v1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
)

type QuotaArgs struct {
	metav1.TypeMeta `json:",inline"`
	Quota           string `json:"quota"`
}

func (args *QuotaArgs) DeepCopyObject() runtime.Object {
	clone := *args
	return &clone
}

func init() {
	for _, known := range []*runtime.Scheme{scheme.Scheme, v1.GetPluginArgConversionScheme()} {
		known.AddKnownTypes(config.SchemeGroupVersion, &QuotaArgs{})
		known.AddKnownTypes(v1.SchemeGroupVersion, &QuotaArgs{})
	}
}
