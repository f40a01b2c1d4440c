package main

import (
	"errors"
	"os"
	"runtime/pprof"
)

// profiled runs f, and writes its CPU profile to the file that WEIR_CPU_PROFILE names, if any.
func profiled(f func() error) error {
	path := os.Getenv("WEIR_CPU_PROFILE")
	if path == "" {
		return f()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = f()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
