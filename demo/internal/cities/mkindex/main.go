// Command mkindex reads a JSON array of cities and writes their index to the file that its argument names.
// demo/build.mjs runs it, so that the demo starts without indexing anything.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/flyball/flyball/demo/internal/cities"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: mkindex FILE < cities.json")
	}
	var all []cities.Source
	if err := json.NewDecoder(os.Stdin).Decode(&all); err != nil {
		log.Fatal(err)
	}
	if err := cities.Build(context.Background(), os.Args[1], all); err != nil {
		log.Fatal(err)
	}
}
