// Unhex is a -toolexec wrapper. It decodes each argument of the form -hex=DIGITS, and then runs the tool.
package main

import (
	"encoding/hex"
	"os"
	"strings"
	"syscall"
)

func main() {
	arguments := os.Args[1:]
	for i, argument := range arguments {
		if digits, isEncoded := strings.CutPrefix(argument, "-hex="); isEncoded {
			decoded, err := hex.DecodeString(digits)
			if err != nil {
				panic(err)
			}
			arguments[i] = string(decoded)
		}
	}
	panic(syscall.Exec(arguments[0], arguments, os.Environ()))
}
