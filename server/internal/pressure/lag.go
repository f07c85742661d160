package pressure

import "os"

// Yield returns once the requests that have already reached the process have had a turn on a CPU, so the time that it
// takes is their lag. Neither runtime.Gosched nor the runtime's own figure will do: the runtime takes ready connections
// from the kernel 128 at a time, so a long backlog stays there, out of its sight. Yield goes to the back of the same
// line, by making a pipe ready and waiting to be told.
//
// It returns at once where there is no pipe to be had, or the poller does not take pipes, as on Windows.
func Yield() {
	from, to, err := os.Pipe()
	if err != nil {
		return
	}
	defer from.Close()
	defer to.Close()
	raw, err := from.SyscallConn()
	if err != nil {
		return
	}
	written := false
	_ = raw.Read(func(uintptr) bool { // An error means that it could not wait.
		if written {
			return true
		}
		written = true
		_, err := to.Write([]byte{0})
		return err != nil
	})
}
