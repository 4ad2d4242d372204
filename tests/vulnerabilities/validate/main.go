// Command validate checks a SARIF file against the standard's schema, and an OpenVEX file with the format's own library.
package main

import (
	"log"
	"os"

	"github.com/openvex/go-vex/pkg/vex"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	report, err := sarif.Open(os.Args[1])
	must(err)
	must(report.Validate())
	document, err := vex.Open(os.Args[2])
	must(err)
	for _, statement := range document.Statements {
		must(statement.Validate())
	}
}
