//go:build !linux

package connect

import "net"

// promptAcker does nothing: only Linux lets a socket hasten its TCP acknowledgements.
func promptAcker(net.Conn) func() { return func() {} }
