package main

import (
	"os"
	"syscall"
)

// restartCommand is Agent.Restart for a single run or plan. Unless the overrun is
// remembered, starting again would only repeat it.
func (c *cli) restartCommand(remembered bool) {
	if remembered {
		c.restart()
	}
}

// restart starts the running program again, with the same arguments and process ID.
func (c *cli) restart() {
	self := findExecutable()
	program := self.path
	if now, err := os.Stat(program); err != nil || !os.SameFile(now, self.running) {
		program = "/proc/self/exe" // what has replaced it has passed no check
	}
	c.printError("cannot start again: " + syscall.Exec(program, os.Args, os.Environ()).Error())
	os.Exit(int(exitFailed))
}
