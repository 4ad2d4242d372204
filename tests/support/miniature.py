"""A set of modules shaped like Kubernetes, small enough to build in a second.

The main module requires its staging modules at v0.0.0 behind local `replace` lines. k8s.io/kubectl is one that the
scheduler does not import, and it is never published.
"""

from tests.support.needs import go_env

GO = go_env("GOVERSION").removeprefix("go") or "1.26.8"
RECIPE = f'go = "{GO}"\nkubernetes = "v1.37.2"\nkonnectivity = "v0.36.0"\n'
CLIENT = "sigs.k8s.io/apiserver-network-proxy/konnectivity-client"
ETCD = "go.etcd.io/etcd/server/v3"
STAGING = ("apiserver", "client-go", "component-base", "kube-scheduler", "kubectl")
COMMIT = "c0ffee" + "1" * 34
APACHE = "Apache License\nVersion 2.0, January 2004\n"

VERSION_GO = """package version

var gitVersion, gitMajor, gitMinor, gitCommit, gitTreeState, buildDate string

func All() []string { return []string{gitVersion, gitMajor, gitMinor, gitCommit, gitTreeState, buildDate} }
"""
CLI_GO = """package cli

import "os"

// Run reports a failure as klog does.
func Run(command func() error) int {
	if err := command(); err != nil {
		os.Stderr.WriteString(`"command failed" err=` + err.Error() + "\\n")
		return 1
	}
	return 0
}
"""
APP_GO = """package app

import (
	"os"

	"example.com/lib"
	"k8s.io/apiserver/egress"
	client "k8s.io/client-go/pkg/version"
	"k8s.io/component-base/version"
	"k8s.io/kube-scheduler/framework"
)

type Option struct {
	name    string
	factory framework.Factory
}

func WithPlugin(name string, factory framework.Factory) Option { return Option{name, factory} }

func say(words ...string) {
	for _, word := range words {
		os.Stdout.WriteString(word + "\\n")
	}
}

func NewSchedulerCommand(plugins ...Option) func() error {
	return func() error {
		switch os.Args[1] {
		case "--version":
			say("Kubernetes " + version.All()[0])
		case "--facts":
			say(append(append(version.All(), client.All()...), egress.Client, lib.Name())...)
			for _, plugin := range plugins {
				answer, _ := plugin.factory("")
				say(plugin.name + " " + answer)
			}
		default:
			config, _ := os.ReadFile("config.yaml")
			for _, plugin := range plugins {
				if _, err := plugin.factory(string(config)); err != nil {
					return err
				}
			}
			return os.WriteFile(os.Args[len(os.Args)-1], config, 0o644)
		}
		return nil
	}
}
"""
SERVER_GO = 'package main\n\nimport "k8s.io/component-base/version"\n\nfunc main() { println(version.All()[0]) }\n'
PLUGIN_GO = """package demo

func New(config string) (string, error) {
	return "first", nil
}
"""


def library(version, package="lib"):
    return {f"{package}.go": f'package {package}\n\nfunc Name() string {{ return "{package} {version}" }}\n'}


def publish(upstream):
    for version in ("v1.0.0", "v1.1.0", "v1.2.0"):
        upstream.publish("example.com/lib", version, library(version) | {"LICENSE": APACHE})
    for version, needs in (("v0.34.0", "v1.0.0"), ("v0.36.0", "v1.1.0"), ("v0.38.0", "v1.1.0")):
        source = {
            "client/client.go": f'package client\n\nimport _ "example.com/lib"\n\nconst Version = "client {version}"\n'
        }
        upstream.publish(CLIENT, version, source, go_mod=f"require example.com/lib {needs}\n")
    for version in ("v3.7.0", "v3.7.4"):
        upstream.publish(ETCD, version, {"main.go": f'package main\n\nfunc main() {{ println("etcd {version}") }}\n'})
    for release in ("1.36.3", "1.37.1", "1.37.2", "1.38.0"):
        minor = int(release.split(".")[1])
        for module, files, go_mod in release_modules(minor):
            is_main = module == "k8s.io/kubernetes"
            version = f"v{release}" if is_main else f"v0{release[1:]}"
            upstream.publish(module, version, files, go_mod=go_mod, commit=COMMIT if is_main else None)


def release_modules(minor):
    client, lib = {36: ("v0.34.0", "v1.0.0"), 37: ("v0.36.0", "v1.1.0"), 38: ("v0.38.0", "v1.2.0")}[minor]
    requires = f"require {CLIENT} {client}\nrequire example.com/lib {lib}\n"
    go_mod = f"godebug default=go1.{minor - 12}\n{requires}require {ETCD} v3.7.0\n"
    go_mod += "".join(
        f"require k8s.io/{name} v0.0.0\nreplace k8s.io/{name} => ./staging/src/k8s.io/{name}\n" for name in STAGING
    )
    kubectl = {"cmd/kubectl/main.go": 'package main\n\nimport _ "k8s.io/kubectl"\n\nfunc main() {}\n'}
    servers = {f"cmd/{name}/main.go": SERVER_GO for name in ("kube-apiserver", "kube-controller-manager")}
    yield "k8s.io/kubernetes", {"cmd/kube-scheduler/app/app.go": APP_GO, "LICENSE": APACHE} | kubectl | servers, go_mod
    registered = ("logs/json/register", "metrics/prometheus/clientgo", "metrics/prometheus/version")
    base = {f"{path}/doc.go": f"package {path.rpartition('/')[2]}\n" for path in registered}
    base |= {"cli/cli.go": CLI_GO, "cli/cli_test.go": "package cli\n", "version/base.go": VERSION_GO}
    yield "k8s.io/component-base", base | {"term/term.go": 'package term\n\nconst Name = "term"\n'}, ""
    yield "k8s.io/client-go", {"pkg/version/base.go": VERSION_GO}, ""
    egress = f'package egress\n\nimport "{CLIENT}/client"\n\nconst Client = client.Version\n'
    yield "k8s.io/apiserver", {"egress/egress.go": egress}, requires
    framework = f"package framework\n\ntype Factory func(string) (string, error)\n\nconst Only{minor} = true\n"
    yield "k8s.io/kube-scheduler", {"framework/framework.go": framework}, ""


def write_plugin_project(space):
    plugin = '\n[[plugin]]\nname = "Demo"\npackage = "example.com/sched/demo"\n'
    space.write("schedforge.toml", f'{RECIPE}source = "."\n{plugin}')
    space.write("go.mod", "module example.com/sched\n")
    space.write("demo/demo.go", PLUGIN_GO)


def write_app(space, main="package main\n\nfunc main() {}\n", go_mod=""):
    """A program that is no scheduler, and builds in a moment."""
    program = '[[program]]\nname = "app"\npackage = "example.com/app"\n'
    space.write("schedforge.toml", f'go = "{GO}"\nsource = "."\n{program}')
    space.write("go.mod", f"module example.com/app\n\ngo 1.26.0\n{go_mod}")
    space.write("main.go", main)


def importing(*packages):
    return "package main\n\n" + "".join(f'import _ "{package}"\n' for package in packages) + "\nfunc main() {}\n"


def usual_go_mod(version="v1.37.2", staging=STAGING):
    """As people write it today: every staging module replaced."""
    pinned = f"v0{version[2:]}"
    replaces = "".join(f"\tk8s.io/{name} => k8s.io/{name} {pinned}\n" for name in staging)
    header = "// Our scheduler.\nmodule example.com/usual\n\ngo 1.26.0\n"
    return f"{header}\nrequire k8s.io/kubernetes {version} // the release\n\nreplace (\n{replaces})\n"
