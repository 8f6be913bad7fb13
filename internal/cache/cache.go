// Package cache keeps recently used values, up to a number of bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu          sync.Mutex
	entries     *simplelru.LRU[K, entry[V]]
	size, limit int
}

type entry[V any] struct {
	value V
	size  int
}

// New returns a cache that [Cache.Trim] brings down to limit bytes.
func New[K comparable, V any](limit int) *Cache[K, V] {
	entries, _ := simplelru.NewLRU[K, entry[V]](math.MaxInt, nil) // only a size below 1 fails
	return &Cache[K, V]{entries: entries, limit: limit}
}

// Get returns a value, which becomes the most recently used.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, found := c.entries.Get(key)
	return e.value, found
}

// Put adds a value of size bytes.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	const overhead = 128
	c.mu.Lock()
	defer c.mu.Unlock()
	old, _ := c.entries.Peek(key)
	c.entries.Add(key, entry[V]{value, size + overhead})
	c.size += size + overhead - old.size
}

// Trim drops the least recently used values until the rest fit, and returns their keys.
// It never drops those that are to be kept.
func (c *Cache[K, V]) Trim(keep ...K) (dropped []K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := map[K]bool{}
	for _, key := range keep {
		if _, found := c.entries.Get(key); found {
			kept[key] = true
		}
	}
	for c.size > c.limit && c.entries.Len() > len(kept) {
		key, e, _ := c.entries.RemoveOldest()
		c.size, dropped = c.size-e.size, append(dropped, key)
	}
	return dropped
}
