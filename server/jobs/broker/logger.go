package broker

import (
	"fmt"
	"log/slog"
	"sync/atomic"
)

// logger passes the server's warnings to slog, and keeps the reason why it could not start.
type logger struct{ fatal atomic.Pointer[string] }

func (*logger) Tracef(string, ...any)  {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Noticef(string, ...any) {}

func (*logger) Warnf(format string, args ...any) {
	slog.Warn("broker: " + fmt.Sprintf(format, args...))
}
func (*logger) Errorf(format string, args ...any) {
	slog.Error("broker: " + fmt.Sprintf(format, args...))
}

func (l *logger) Fatalf(format string, args ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, args...)))
	l.Errorf(format, args...)
}
