package feed

// sample is one event. web/feed.ts declares the same shape. Rates are per second, and shares run from 0 to 1.
type sample struct {
	// Time is when it was taken, and Started when this process's first was, in milliseconds since the epoch.
	Time         int64 `json:"time"`
	Started      int64 `json:"started"`
	DatabaseDown bool  `json:"databaseDown"`
	BrokerDown   bool  `json:"brokerDown"`
	// Completions, Refusals, Failures and Cancellations are the outcomes answered, refused, failed and abandoned.
	Requests struct {
		Arrivals      float64 `json:"arrivals"`
		Completions   float64 `json:"completions"`
		Refusals      float64 `json:"refusals"`
		Failures      float64 `json:"failures"`
		Cancellations float64 `json:"cancellations"`
		Overdue       int     `json:"overdue"`
		AgeMs         *ages   `json:"ageMs"`
	} `json:"requests"`
	Admission struct {
		Limit    int `json:"limit"`
		InFlight int `json:"inFlight"`
		Queued   int `json:"queued"`
		// Level is that of the search pool.
		Level float64 `json:"level"`
	} `json:"admission"`
	Jobs struct {
		Arrivals    float64 `json:"arrivals"`
		Completions float64 `json:"completions"`
		Retries     float64 `json:"retries"`
		Waiting     int64   `json:"waiting"`
		Overdue     int     `json:"overdue"`
		Dead        int64   `json:"dead"`
		Paused      bool    `json:"paused"`
		AgeMs       *ages   `json:"ageMs"`
	} `json:"jobs"`
	Use struct {
		Cities  float64 `json:"cities"`
		Store   float64 `json:"store"`
		Workers float64 `json:"workers"`
	} `json:"use"`
	HeapMiB float64 `json:"heapMiB"`
	Verdict verdict `json:"verdict"`
	Lab     any     `json:"lab"`
}

type ages struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
}
