package admission_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

// page is written a line at a time, as a template writes.
var page = func() (text string) {
	for i := range 3000 {
		text += "<li>" + strconv.Itoa(i) + "\n"
	}
	return text
}()

func writePage(w io.Writer) {
	for line := range strings.Lines(page) {
		if len(line)%2 == 0 {
			_, _ = io.WriteString(w, line)
		} else {
			_, _ = w.Write([]byte(line))
		}
	}
}

// hookedWriter calls its hook before each write.
type hookedWriter struct {
	http.ResponseWriter
	hook func() error
}

func (w hookedWriter) Write(data []byte) (int, error) {
	if err := w.hook(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func TestSmallWritesAreJoinedAndASlowClientIsStillNotLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, recorder, writes := newLimiter(t, admission.Config{}), httptest.NewRecorder(), 0
		slow := hookedWriter{recorder, func() error {
			if writes++; recorder.Body.Len() > 4096 {
				time.Sleep(time.Second)
			}
			return nil
		}}
		limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writePage(w) })).
			ServeHTTP(slow, httptest.NewRequest(http.MethodGet, "/", nil))
		assert.Equal(t, page, recorder.Body.String())
		assert.Less(t, writes, 400)
		assert.Less(t, limiter.Stats().Latency, time.Millisecond)
	})
}

func TestJoinedWritesComeBeforeWhateverFollowsThem(t *testing.T) {
	var inner http.ResponseWriter
	for name, finish := range map[string]func(w http.ResponseWriter, sent func() string){
		"the handler ends": func(http.ResponseWriter, func() string) {},
		"it panics":        func(http.ResponseWriter, func() string) { panic(http.ErrAbortHandler) },
		"it flushes": func(w http.ResponseWriter, sent func() string) {
			w.(http.Flusher).Flush()
			assert.Equal(t, page, sent())
		},
		"it copies": func(w http.ResponseWriter, sent func() string) {
			_, _ = w.(io.ReaderFrom).ReadFrom(strings.NewReader(""))
			assert.Equal(t, page, sent())
		},
		"it hijacks": func(w http.ResponseWriter, sent func() string) {
			_, _, _ = w.(http.Hijacker).Hijack()
			assert.Equal(t, page, sent())
		},
		"it unwraps": func(w http.ResponseWriter, sent func() string) {
			w.(interface{ Unwrap() http.ResponseWriter }).Unwrap()
			assert.Equal(t, page, sent())
		},
	} {
		recorder := httptest.NewRecorder()
		handler := newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			inner = w
			writePage(w)
			finish(w, recorder.Body.String)
		}))
		func() {
			defer func() { _ = recover() }()
			handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
		}()
		_, _ = io.WriteString(inner, "late") // as Echo's error handler does
		assert.Equal(t, page+"late", recorder.Body.String(), name)
	}
}

func TestEachWriteFailsOnceTheClientHasGone(t *testing.T) {
	gone, recorder := errors.New("gone"), httptest.NewRecorder()
	leaving := hookedWriter{recorder, func() error {
		if recorder.Body.Len() > 4096 {
			return gone
		}
		return nil
	}}
	newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writePage(w)
		for range 2 {
			_, err := io.WriteString(w, "more")
			assert.ErrorIs(t, err, gone)
		}
	})).ServeHTTP(leaving, httptest.NewRequest(http.MethodGet, "/", nil))
}

func TestAWritePastTheDeclaredLengthLosesOnlyItself(t *testing.T) {
	server := httptest.NewServer(newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		writePage(w)
		_, _ = io.WriteString(w, "\n")
	})))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, page, string(body))
}

func TestAnEventIsNeverHeldBack(t *testing.T) {
	const event = "data: word\n\n"
	outer := httptest.NewRecorder()
	newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for sent := 1; sent <= 1000; sent++ {
			_, _ = io.WriteString(w, event)
			if !assert.Equal(t, sent*len(event), outer.Body.Len()) {
				return
			}
		}
	})).ServeHTTP(outer, httptest.NewRequest(http.MethodGet, "/", nil))
}
