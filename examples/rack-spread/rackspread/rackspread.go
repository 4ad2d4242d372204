// Package rackspread spreads each group of pods over racks. Unlike topology spread constraints, it asks nothing of
// the pods but a label that they already have, so a platform team can turn it on for everyone.
package rackspread

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

// Name is what a profile calls this plugin.
const Name = "RackSpread"

// Args come from the profile's pluginConfig.
type Args struct {
	// RackLabel is the node label that names a rack. Nodes without it count as one rack.
	RackLabel string `json:"rackLabel"`
	// GroupLabel is the pod label that names a group within a namespace. Pods without it are left alone.
	GroupLabel string `json:"groupLabel"`
	// MaxPerRack, unless zero, is the most pods of a group that a rack may hold.
	MaxPerRack int64 `json:"maxPerRack"`
}

// Plugin filters and scores nodes by how many pods of the group their rack holds.
type Plugin struct {
	args Args
}

var (
	_ fwk.PreFilterPlugin = &Plugin{}
	_ fwk.FilterPlugin    = &Plugin{}
	_ fwk.ScorePlugin     = &Plugin{}
)

// peers counts the pods of one group in each rack. It is never changed once it is written to the cycle's state.
type peers map[string]int64

func (p peers) Clone() fwk.StateData { return p }

// New is called once for each profile that enables the plugin.
func New(_ context.Context, config runtime.Object, _ fwk.Handle) (fwk.Plugin, error) {
	var args Args
	if err := frameworkruntime.DecodeInto(config, &args); err != nil {
		return nil, err
	}
	if args.RackLabel == "" || args.GroupLabel == "" {
		return nil, errors.New("rackLabel and groupLabel are required")
	}
	if args.MaxPerRack < 0 {
		return nil, errors.New("maxPerRack cannot be negative")
	}
	return &Plugin{args: args}, nil
}

// Name implements fwk.Plugin.
func (p *Plugin) Name() string { return Name }

// PreFilter counts the pod's peers once, for Filter and Score to look up.
func (p *Plugin) PreFilter(_ context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	counts := peers{}
	if group := pod.Labels[p.args.GroupLabel]; group != "" {
		for _, node := range nodes {
			for _, info := range node.GetPods() {
				other := info.GetPod()
				if other.Namespace == pod.Namespace && other.Labels[p.args.GroupLabel] == group && other.DeletionTimestamp == nil {
					counts[node.Node().Labels[p.args.RackLabel]]++
				}
			}
		}
	}
	state.Write(Name, counts)
	return nil, nil
}

// PreFilterExtensions is nil: Filter's refusal is one that preemption does not try to lift.
func (p *Plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter refuses a node whose rack is full.
func (p *Plugin) Filter(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	count, status := p.peersInRack(state, node)
	if p.args.MaxPerRack > 0 && count >= p.args.MaxPerRack {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were in a rack that is full for this group")
	}
	return status
}

// Score is highest for the rack with the fewest peers.
func (p *Plugin) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	count, status := p.peersInRack(state, node)
	return fwk.MaxScore / (1 + count), status
}

// ScoreExtensions is nil because the scores need no normalising.
func (p *Plugin) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (p *Plugin) peersInRack(state fwk.CycleState, node fwk.NodeInfo) (int64, *fwk.Status) {
	counts, err := state.Read(Name)
	if err != nil {
		return 0, fwk.AsStatus(err)
	}
	return counts.(peers)[node.Node().Labels[p.args.RackLabel]], nil
}
