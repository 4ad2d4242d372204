// Git stands in for git in a clean checkout of one tagged commit, which we do not have.
//
// It answers what `go build` asks in order to stamp a binary, from CHECKOUT_COMMIT, CHECKOUT_TIME and CHECKOUT_TAG.
package main

import (
	"os"
	"slices"
	"strings"
)

func main() {
	commit, time, tag := os.Getenv("CHECKOUT_COMMIT"), os.Getenv("CHECKOUT_TIME"), os.Getenv("CHECKOUT_TAG")
	asked := func(word string) bool { return slices.Contains(os.Args[1:], word) }
	switch {
	case asked("status"):
		// Nothing is modified.
	case asked("--format=%H:%ct"):
		answer(commit + ":" + time)
	case asked("--format=format:%H %ct %D") && (asked(commit) || asked("refs/tags/"+tag)):
		answer(commit + " " + time + " tag: " + tag)
	case asked("tag"):
		answer(tag)
	case asked("cat-file") && asked(commit+":go.mod"):
		content, err := os.ReadFile("go.mod")
		if err != nil {
			panic(err)
		}
		os.Stdout.Write(content)
	default:
		os.Stderr.WriteString("the stand-in for git has no answer to: " + strings.Join(os.Args[1:], " ") + "\n")
		os.Exit(1)
	}
}

func answer(line string) {
	os.Stdout.WriteString(line + "\n")
}
