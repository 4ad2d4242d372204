// A second command, which is no scheduler.
package main

func main() {}
