// Package must turns errors into panics, which fail a test with their place.
package must

// Get returns value unless there is an error.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}

// Do returns unless there is an error.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}
