package bookings

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/flyball/flyball/server/jobs"
	"github.com/flyball/flyball/server/jobs/broker"
)

type fixture struct {
	*Service
	t    *testing.T
	mux  *http.ServeMux
	down atomic.Bool
}

func openDB(t *testing.T, synchronous string) *sql.DB {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(t.TempDir(), "test.db")+
		"?_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous("+synchronous+")")
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func start(t *testing.T) *fixture {
	b, err := broker.Embed(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { b.Close() })
	queue, err := jobs.Open(t.Context(), b.Conn, jobs.Config{
		MaxAttempts: 1, Backoff: time.Millisecond, Probe: 10 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { queue.Close() })
	f := &fixture{t: t, mux: http.NewServeMux()}
	f.Service, err = New(t.Context(), Config{
		DB: openDB(t, "FULL"), Queue: queue,
		HasCity: func(_ context.Context, id int64) (bool, error) { return id == 7, nil },
		Gate: func(context.Context) (func(), error) {
			if f.down.Load() {
				return nil, errors.New("stopped")
			}
			return func() {}, nil
		},
	})
	require.NoError(t, err)
	f.Register(f.mux)
	var working sync.WaitGroup
	working.Go(func() { assert.NoError(t, f.Work(t.Context())) })
	t.Cleanup(working.Wait)
	return f
}

func (f *fixture) do(method, path, key, body string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Idempotency-Key", key)
	f.mux.ServeHTTP(response, request)
	return response
}

func (f *fixture) get(path string) *httptest.ResponseRecorder {
	return f.do(http.MethodGet, path, "", "")
}

func (f *fixture) book(key, body string) (location string) {
	response := f.do(http.MethodPost, listPath, key, body)
	require.Equal(f.t, http.StatusAccepted, response.Code, "%s: %s", body, response.Body)
	return response.Header().Get("Location")
}

func (f *fixture) awaitDone(location string) {
	require.Eventually(f.t, func() bool { return strings.Contains(f.get(location).Body.String(), `"done"`) }, time.Minute, 5*time.Millisecond)
}

func TestOneBookingHoweverItIsSpelled(t *testing.T) {
	f := start(t)
	location := f.book(`"k"`, `{"account":"josé m","city":7,"nights":2}`)
	for _, body := range []string{
		"\ufeff{\r\n \"nights\": 2.0,\r\n \"city\": 7,\r\n \"account\": \"jos\\u00e9 m\"\r\n}\r\n",
		`{"Account":" JOSE\u0301\u00a0 M ","CITY":"7","nights":" 2 "}`,
	} {
		assert.Equal(t, location, f.book("k", body))
	}
	assert.Equal(t, http.StatusUnprocessableEntity, f.do(http.MethodPost, listPath, "k", `{"account":"josé m","city":7,"nights":3}`).Code)
	assert.NotEqual(t, location, f.book("k", `{"account":"other","city":7,"nights":2}`))

	f.awaitDone(location)
	assert.JSONEq(t, `{"bookings":[]}`, f.get(listPath+"?account=nobody").Body.String())
	var list page
	require.NoError(t, json.Unmarshal(f.get(listPath+"?account=Jos%C3%A9+M").Body.Bytes(), &list))
	require.Len(t, list.Bookings, 1)
	assert.Equal(t, location, statusPath+list.Bookings[0].Ref)
	assert.JSONEq(t, fmt.Sprintf(`{"state":"done","attempts":1,"result":{"id":%d,"account":"josé m","city":7,"nights":2}}`, list.Bookings[0].ID),
		f.get(location).Body.String())
}

func TestBadInputNamesTheField(t *testing.T) {
	f := start(t)
	faulted := func(response *httptest.ResponseRecorder, field, input string) {
		var problem struct{ Field, Detail string }
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &problem))
		assert.Equal(t, []any{http.StatusBadRequest, field}, []any{response.Code, problem.Field}, input)
		assert.Contains(t, problem.Detail, field)
	}
	with := func(account, city, nights string) string {
		return fmt.Sprintf(`{"account":%s,"city":%s,"nights":%s}`, account, city, nights)
	}
	const a = `"a"`
	for field, bodies := range map[string][]string{
		"body": {``, `{"account":`, `[]`, `null`, with(a, "7", "2") + with(a, "7", "3")},
		"account": {
			`{"city":7,"nights":2}`, with("1", "7", "2"), with("null", "7", "2"), with(`" "`, "7", "2"),
			with("\"Jos\xe9\"", "7", "2"), with(`"a\u0000"`, "7", "2"), with(`"`+strings.Repeat("a", 255)+`"`, "7", "2"),
		},
		"city": {with(a, "8", "2"), with(a, `"Paris"`, "2"), with(a, "99999999999999999999", "2")},
		"nights": {
			`{"account":"a","city":7}`, with(a, "7", "0"), with(a, "7", "-1"), with(a, "7", "2.5"), with(a, "7", "3651"),
			with(a, "7", `"1.000"`), with(a, "7", "null"), with(a, "7", `2,"Nights":3`),
		},
		"ref":    {with(a, "7", `2,"ref":1`), with(a, "7", `2,"ref":"`+strings.Repeat("r", maxRef+1)+`"`)},
		"guests": {with(a, "7", `2,"guests":3`)},
	} {
		for _, body := range bodies {
			faulted(f.do(http.MethodPost, listPath, "k", body), field, body)
		}
	}
	faulted(f.get(listPath), "account", "no account")
	faulted(f.get(listPath+"?account=a&after=x"), "after", "x")
	f.book("k", with(a, "7", "2"))
}

func TestBookingsWaitOutAnOutageInOrder(t *testing.T) {
	f := start(t)
	f.down.Store(true)
	var last string
	for n := 1; n <= 3; n++ {
		last = f.book(fmt.Sprint(n), fmt.Sprintf(`{"account":"a","city":7,"nights":%d,"ref":"r%[1]d"}`, n))
	}
	require.Eventually(t, func() bool { return f.config.Queue.Stats().Paused }, time.Minute, 5*time.Millisecond)
	assert.Equal(t, http.StatusServiceUnavailable, f.get(listPath+"?account=a").Code)
	f.down.Store(false)
	f.awaitDone(last)
	bookings, err := selectBookings(t.Context(), f.config.DB, "a", 0, 9)
	require.NoError(t, err)
	assert.Equal(t, []Booking{{1, "a", 7, 1, "r1"}, {2, "a", 7, 2, "r2"}, {3, "a", 7, 3, "r3"}}, bookings)
}

func TestAJobDeliveredTwiceIsAppliedOnce(t *testing.T) {
	f := start(t)
	for _, id := range []string{"1", "2", "1"} {
		result, err := f.apply(t.Context(), jobs.Job{ID: id, Payload: []byte(`{"account":"a","city":7,"nights":2}`)})
		require.NoError(t, err)
		assert.Equal(t, id, fmt.Sprint(result.(Booking).ID))
	}
}

func TestALongListComesInPages(t *testing.T) {
	f := start(t)
	_, err := f.config.DB.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i <= ?)
		INSERT INTO bookings_v1 SELECT i, i, 'a', 7, 1 FROM n`, pageSize)
	require.NoError(t, err)
	var first page
	require.NoError(t, json.Unmarshal(f.get(listPath+"?account=a").Body.Bytes(), &first))
	assert.Len(t, first.Bookings, pageSize)
	assert.JSONEq(t, `{"bookings":[{"id":10001,"account":"a","city":7,"nights":1,"ref":"10001"}]}`,
		f.get(fmt.Sprint(listPath, "?account=a&after=", first.After)).Body.String())
}

func TestADatabaseThatDoesNotSyncIsRefused(t *testing.T) {
	assert.ErrorContains(t, prepare(t.Context(), openDB(t, "NORMAL")), "synchronous(FULL)")
}
