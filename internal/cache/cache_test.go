package cache

import (
	"slices"
	"testing"
)

func TestTrimDropsTheLeastRecentlyUsedButNotTheKept(t *testing.T) {
	c := New[string, int](2500)
	for _, key := range []string{"a", "b", "b", "c", "d"} {
		c.Put(key, 0, 1000)
	}
	c.Get("a")
	if dropped := c.Trim(); !slices.Equal(dropped, []string{"b", "c"}) {
		t.Errorf("dropped %q", dropped)
	}
	c.Put("huge", 0, 9000)
	if dropped := c.Trim("d", "huge", "d", "absent"); !slices.Equal(dropped, []string{"a"}) {
		t.Errorf("dropped %q", dropped)
	}
}
