// Package redis shares a quota among processes, through Redis 5 or later, or Valkey. It is tested on Redis 7.
// An ACL must allow EVALSHA, EVAL, TIME, GET and SET on keys that begin "flyball:quota:". A client's key expires once its
// quota is whole again.
//
//	store, err := redis.Open("redis://localhost:6379", "shop")
//	if err != nil {
//		return err
//	}
//	defer store.Close()
//	limiter, err := admission.New(admission.Config{
//		ClientKey: admission.RemoteIP,
//		Quota:     admission.Quota{Limit: 100, Window: time.Minute, Store: store},
//	})
package redis

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// keyPrefix begins every key, for an ACL to name.
const keyPrefix = "flyball:quota:"

var (
	//go:embed take.lua
	takeSource string
	take       = goredis.NewScript(takeSource)

	// errURL does not quote the URL, or say which part is wrong: any part of a malformed URL may be the password.
	errURL = errors.New("redis: want a URL such as redis://user:password@host:6379/0, rediss://host or unix:///path, " +
		"with only go-redis's options after it and the password percent-encoded")
)

// Store is an admission.QuotaStore. It is safe for concurrent use.
type Store struct {
	client goredis.UniversalClient
	name   []byte
}

// New returns a Store on your own client, such as one for a cluster or for Sentinel.
//
// Processes share a quota if they have the same name, limit and window. Keys hold only a hash of the client key, keyed
// with the name, so a secret name also stops anyone who can read Redis from testing guesses.
func New(client goredis.UniversalClient, name string) *Store { return &Store{client, []byte(name)} }

// Open is New for the server at a URL. It does not connect, so a process can start while Redis is down.
func Open(url, name string) (*Store, error) {
	options, err := goredis.ParseURL(url)
	// A bare "#" in a password would turn what is before it into the address, which errors quote.
	if err != nil || strings.Contains(url, "#") {
		return nil, errURL
	}
	options.ContextTimeoutEnabled = true
	options.DialerRetries = cmp.Or(options.DialerRetries, 1) // The limiter has a fallback, and tries again by itself.
	return New(goredis.NewClient(options), name), nil
}

// Take implements admission.QuotaStore, in one round trip and by the server's clock.
func (s *Store) Take(ctx context.Context, client string, limit int, window time.Duration) (granted bool, tokens float64, err error) {
	reply, err := take.Run(ctx, s.client, []string{s.key(client, limit, window)}, limit, window.Microseconds()).Float64Slice()
	if err != nil {
		return false, 0, fmt.Errorf("redis: %w", err)
	}
	return reply[0] == 1, reply[1], nil
}

func (s *Store) key(client string, limit int, window time.Duration) string {
	const hashBytes = 18 // too many to collide, and few enough to keep a million keys small
	hash := hmac.New(sha256.New, s.name)
	fmt.Fprintf(hash, "%d/%d/%s", limit, window, client)
	return keyPrefix + base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:hashBytes])
}

// Close closes the client, even one that was given to New.
func (s *Store) Close() error { return s.client.Close() }
