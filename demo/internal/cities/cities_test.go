package cities

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/flyball/flyball/demo/internal/built"
	"github.com/flyball/flyball/demo/internal/database"
)

func open(t *testing.T, faults *database.Faults) *Index {
	dist, err := built.Dist()
	require.NoError(t, err)
	index, err := Open(dist, faults)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, index.Close()) })
	return index
}

func get(index *Index, rawQuery string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/search", nil)
	r.URL.RawQuery = rawQuery
	index.ServeSearch(w, r)
	return w
}

func search(t *testing.T, index *Index, query string) []City {
	w := get(index, "q="+url.QueryEscape(query))
	require.Equal(t, http.StatusOK, w.Code, "%q: %s", query, w.Body)
	var answer struct{ Results []City }
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answer))
	require.NotNil(t, answer.Results, "an empty list, never null")
	return answer.Results
}

func TestNamesAsPeopleTypeThem(t *testing.T) {
	index := open(t, &database.Faults{})
	for name, queries := range map[string][]string{
		"São Paulo":        {"sao paulo", " SÃO  PAULO ", norm.NFD.String("São Paulo"), "sao-paulo", "saopaulo", "sao\u00a0pa", "ｓａｏ ｐａｕｌｏ", "sao pau\u200blo", "paulo sao"},
		"Tromsø":           {"tromso", "TROMSØ", "tromsoe", "tromsö"},
		"Köln":             {"koln", "koeln"},
		"Łódź":             {"lodz", "ŁÓDŹ"},
		"Gießen":           {"giessen", "GIEẞEN"},
		"İzmir":            {"izmir", "IZMIR", "İZMİR", "ızmır"},
		"Diyarbakır":       {"diyarbakir"},
		"Xi’an":            {"xi'an", "xi an", "xi-an", "xi´an"},
		"L'Aquila":         {"l’aquila", "laquila", "l aquila", "aquila"},
		"Winston-Salem":    {"winston salem", "winston–salem", "winstonsalem"},
		"Saint Petersburg": {"st. petersburg", "St Petersburg", "sankt peters"},
		"Rio de Janeiro":   {"rio janeiro", "rio de j", "r d j"},
		"Þorlákshöfn":      {"thorlakshofn"},
	} {
		for _, query := range queries {
			if found := search(t, index, query); assert.NotEmpty(t, found, "%q", query) {
				assert.Equal(t, name, found[0].Name, "%q", query)
			}
		}
	}
}

func TestBiggestFirstAmongAllCities(t *testing.T) {
	index := open(t, &database.Faults{})
	var total int
	require.NoError(t, index.Pool.DB.QueryRow("SELECT count(*) FROM cities").Scan(&total))
	assert.Greater(t, total, 135_000)

	found := search(t, index, "s")
	require.Len(t, found, maxResults)
	assert.Equal(t, "Shanghai", found[0].Name)
	for i := range found[1:] {
		assert.GreaterOrEqual(t, found[i].Population, found[i+1].Population)
	}
	assert.Equal(t, City{3448439, "São Paulo", "BR", 10021295}, search(t, index, "sao paulo")[0])
}

func TestSyntaxIsPlainText(t *testing.T) {
	index := open(t, &database.Faults{})
	for query, plain := range map[string]string{
		`"paris`: "paris", `par*`: "par", `-paris`: "paris", `^paris`: "paris", `=paris`: "paris", `terms:paris`: "terms paris",
		`NEAR(north side)`: "near north side", `paris OR rome`: "paris or rome", `NOT`: "not", `<b>rome</b>`: "b rome b", "ro\x00me": "ro me",
	} {
		assert.Equal(t, search(t, index, plain), search(t, index, query), "%q", query)
	}
	for _, query := range []string{"", "  ", `"`, "*", "()", "'", "\u0301", "paris OR rome"} {
		assert.Empty(t, search(t, index, query), "%q", query)
	}
	assert.Contains(t, get(index, "q=sao;paulo").Body.String(), "São Paulo")
}

func TestBadQueriesSayWhy(t *testing.T) {
	index := open(t, &database.Faults{})
	assert.Empty(t, search(t, index, norm.NFD.String(strings.Repeat("é", 256))))
	for rawQuery, why := range map[string]string{"q=" + strings.Repeat("a", 257): "the most is 256", "q=%zz": "UTF-8", "q=s%E3o": "UTF-8"} {
		w := get(index, rawQuery)
		assert.Equal(t, http.StatusBadRequest, w.Code)
		assert.Contains(t, w.Body.String(), why)
	}
}

func TestCancellingFreesTheConnection(t *testing.T) {
	var faults database.Faults
	faults.DelayMs.Store(time.Hour.Milliseconds())
	index := open(t, &faults)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := index.Search(ctx, "a")
		ended <- err
	}()
	require.Eventually(t, func() bool { held, _ := index.Pool.Use(); return held == 1 }, time.Minute, time.Millisecond)
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	held, _ := index.Pool.Use()
	assert.Zero(t, held)
	assert.Zero(t, index.Pool.Bulkhead.Stats().InFlight)
}
