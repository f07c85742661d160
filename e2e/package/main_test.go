// Package packaging tests Flyball as others install it: in projects of their own, outside the checkout.
package packaging

import (
	"testing"

	"github.com/flyball/flyball/e2e/internal/browser"
)

func TestMain(m *testing.M) { browser.Main(m) }
