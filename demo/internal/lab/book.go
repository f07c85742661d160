package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/google/uuid"
)

// book makes a booking each second, for an account of its own.
func (l *Lab) book(ctx context.Context, i int) {
	const saoPaulo = 3448439
	account := fmt.Sprintf("lab-%d", i)
	for wait := rand.N(time.Second); sleep(ctx, wait); wait = time.Second {
		header := http.Header{clientHeader: {account}, "Idempotency-Key": {`"` + uuid.NewString() + `"`}, "Content-Type": {"application/json"}}
		body := fmt.Sprintf(`{"account":%q,"city":%d,"nights":1}`, account, saoPaulo)
		// A write that has left is seen through, so that the count is exact.
		response := l.self.send(context.WithoutCancel(ctx), http.MethodPost, "/api/bookings", header, body)
		if response != nil && response.StatusCode == http.StatusAccepted {
			l.booked.Add(1)
		}
	}
}
