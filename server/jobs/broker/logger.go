package broker

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
)

// logger passes the server's warnings to slog, and tells why it could not start or write.
type logger struct {
	fatal       atomic.Pointer[string]
	writeFailed context.CancelCauseFunc
}

func (*logger) Tracef(string, ...any)  {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Noticef(string, ...any) {}

func (*logger) Warnf(format string, args ...any) {
	slog.Warn("broker: " + fmt.Sprintf(format, args...))
}

func (l *logger) Errorf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	slog.Error("broker: " + line)
	// The log is the server's only word of this: its health check misses a removal that failed.
	if strings.Contains(strings.ToLower(format), "critical write error") {
		l.writeFailed(fmt.Errorf("broker: waiting until the disk takes writes again: %s", line))
	}
}

func (l *logger) Fatalf(format string, args ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, args...)))
	l.Errorf(format, args...)
}
