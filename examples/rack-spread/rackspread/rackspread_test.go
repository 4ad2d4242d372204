package rackspread

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

func pod(namespace, group string) *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: map[string]string{"app": group}}}
}

func node(rack string, pods ...*v1.Pod) fwk.NodeInfo {
	info := framework.NewNodeInfo(pods...)
	info.SetNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"rack": rack}}})
	return info
}

func TestOnlyAPeerInTheSameRackCounts(t *testing.T) {
	plugin := &Plugin{Args{RackLabel: "rack", GroupLabel: "app", MaxPerRack: 1}}
	incoming, state := pod("shop", "db"), framework.NewCycleState()
	besidePeer, amongStrangers := node("a"), node("b", pod("shop", "web"), pod("bank", "db"))
	plugin.PreFilter(t.Context(), state, incoming, []fwk.NodeInfo{node("a", pod("shop", "db")), besidePeer, amongStrangers})

	if plugin.Filter(t.Context(), state, incoming, besidePeer).IsSuccess() {
		t.Error("a node in a full rack was accepted")
	}
	if !plugin.Filter(t.Context(), state, incoming, amongStrangers).IsSuccess() {
		t.Error("a node in a rack with no peer was refused")
	}
	low, _ := plugin.Score(t.Context(), state, incoming, besidePeer)
	high, _ := plugin.Score(t.Context(), state, incoming, amongStrangers)
	if low >= high {
		t.Errorf("the rack with a peer scores %d, and the one without %d", low, high)
	}
}

func TestTheLabelsAreRequired(t *testing.T) {
	if _, err := New(t.Context(), nil, nil); err == nil {
		t.Error("New accepted no arguments")
	}
}
