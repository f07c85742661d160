package jobs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Everything in this file is stored, and described in docs/jobs.md. A change needs a new formatVersion, and code that
// still reads the old one.

const (
	formatVersion = "1"

	headerFormat   = "Flyball-Format"
	headerID       = "Flyball-Id"
	headerKey      = "Flyball-Key"
	headerRound    = "Flyball-Round"
	headerAttempts = "Flyball-Attempts"
	headerError    = "Flyball-Error"

	// An ID is two halves of 128 bits. The first, the address, comes from the caller and the idempotency key, so that
	// a repeat finds the job. The second is random, so that nobody can guess it and a reused key makes a new ID.
	halfBytes = 16
	halfChars = 22

	// partitions is how finely keys are shared out among processes. Only an idle partition changes hands, so there
	// should be more of them than a process has workers.
	partitions = 256
)

// text keeps what users wrote out of the broker's subject and header syntax.
var text = base64.RawURLEncoding

var errFormat = errors.New("this release reads stored format " + formatVersion)

func checkFormat(version string) error {
	if version != formatVersion {
		return fmt.Errorf("%w, found %q", errFormat, version)
	}
	return nil
}

// digest hashes a pair so that no other split of the same bytes gives the same result.
func digest(first string, second []byte) []byte {
	hash := sha256.New()
	hash.Write(append(binary.BigEndian.AppendUint64(nil, uint64(len(first))), first...))
	hash.Write(second)
	return hash.Sum(nil)[:halfBytes]
}

func newID(caller, idempotencyKey string) string {
	var nonce [halfBytes]byte
	rand.Read(nonce[:])
	return text.EncodeToString(digest(caller, []byte(idempotencyKey))) + text.EncodeToString(nonce[:])
}

func validID(id string) bool {
	raw, err := text.DecodeString(id)
	return err == nil && len(id) == 2*halfChars && text.EncodedLen(len(raw)) == len(id)
}

func addressOf(id string) string { return id[:halfChars] }

// keyHash names the keyQueue that a job waits in: its key's, or one of its own.
func keyHash(header nats.Header) uint64 {
	if key := header.Get(headerKey); key != "" {
		return binary.BigEndian.Uint64(digest(key, nil))
	}
	return binary.BigEndian.Uint64(digest("", []byte(header.Get(headerID))))
}

// entry is a job as the waiting and dead streams hold it.
type entry struct {
	id      string
	key     string
	payload []byte
	round   int // how often it has been redriven

	attempts int    // of a dead letter
	failure  string // of a dead letter

	seq    uint64
	stored time.Time
}

// fingerprint tells a repeat from another job under the same idempotency key.
func (e *entry) fingerprint() string { return text.EncodeToString(digest(e.key, e.payload)) }

func (e *entry) encode() *nats.Msg {
	header := nats.Header{headerFormat: {formatVersion}, headerID: {e.id}}
	if e.key != "" {
		header.Set(headerKey, text.EncodeToString([]byte(e.key)))
	}
	if e.round > 0 {
		header.Set(headerRound, strconv.Itoa(e.round))
	}
	if e.attempts > 0 {
		header.Set(headerAttempts, strconv.Itoa(e.attempts))
	}
	if e.failure != "" {
		header.Set(headerError, text.EncodeToString([]byte(e.failure)))
	}
	return &nats.Msg{Header: header, Data: e.payload}
}

func decodeEntry(msg *jetstream.RawStreamMsg) (*entry, error) {
	errs := []error{checkFormat(msg.Header.Get(headerFormat))}
	words := func(name string) string {
		raw, err := text.DecodeString(msg.Header.Get(name))
		errs = append(errs, err)
		return string(raw)
	}
	number := func(name string) int {
		n, err := strconv.Atoi("0" + msg.Header.Get(name))
		errs = append(errs, err)
		return n
	}
	e := &entry{
		id: msg.Header.Get(headerID), key: words(headerKey), payload: msg.Data, round: number(headerRound),
		attempts: number(headerAttempts), failure: words(headerError), seq: msg.Sequence, stored: msg.Time,
	}
	if !validID(e.id) {
		errs = append(errs, fmt.Errorf("bad ID %q", e.id))
	}
	return e, errors.Join(errs...)
}

// progress is what has become of a job, from its first attempt on. It outlives the entry as the memory of the key.
type progress struct {
	ID          string          `json:"id"`
	Fingerprint string          `json:"fingerprint"`
	Round       int             `json:"round,omitzero"`
	State       State           `json:"state"`
	Attempts    int             `json:"attempts,omitzero"`
	RetryAt     time.Time       `json:"retryAt,omitzero"`
	Result      json.RawMessage `json:"result,omitzero"`
	Error       string          `json:"error,omitzero"`
	// Worker makes each write unique, so that a worker who missed the broker's answer can recognise its own.
	Worker string `json:"worker,omitzero"`

	seq uint64
}

// describes reports whether p is about this very entry, and not about an earlier round or another job.
func (p *progress) describes(e *entry) bool { return p.ID == e.id && p.Round == e.round }

// admits reports whether e, found at p's address, is a job to run: the one that p describes, or its redrive. Any other
// is a repeat that was stored just as the first job finished.
func (p *progress) admits(e *entry) bool {
	return p.describes(e) || p.ID == e.id && p.State == Dead && e.round > p.Round
}

// roster says which process works on which partitions.
type roster struct {
	Members map[string]*member `json:"members"`
}

type member struct {
	Beat       uint64 `json:"beat"`
	LeaseMs    int64  `json:"leaseMs"`
	Partitions []int  `json:"partitions"`
	// Leaving members only finish the jobs that they have begun, so the others share all the rest.
	Leaving bool `json:"leaving,omitzero"`
}

func encodeJSON(record any) (*nats.Msg, error) {
	data, err := json.Marshal(record)
	return &nats.Msg{Header: nats.Header{headerFormat: {formatVersion}}, Data: data}, err
}

func decodeJSON(msg *jetstream.RawStreamMsg, record any) error {
	if err := checkFormat(msg.Header.Get(headerFormat)); err != nil {
		return err
	}
	return json.Unmarshal(msg.Data, record)
}
