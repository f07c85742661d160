package cities

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/demo/internal/database"
)

// BenchmarkSearch types the names of the biggest cities, a search for each key.
func BenchmarkSearch(b *testing.B) {
	index := open(b, &database.Faults{})
	names, err := index.Biggest(b.Context(), 1000)
	require.NoError(b, err)
	var queries []string
	for _, name := range names {
		for end := range name + " " {
			queries = append(queries, name[:end])
		}
	}
	for i := 0; b.Loop(); i++ {
		_, err := index.Search(b.Context(), queries[i%len(queries)])
		require.NoError(b, err)
	}
}
