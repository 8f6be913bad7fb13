package study

import (
	"slices"

	"github.com/bip/bip/internal/suggest"
)

// named is an item of one of a study's lists.
type named interface {
	label() (name string, place Place)
}

func (e Entry) label() (string, Place)   { return e.Name, e.Place }
func (u Unknown) label() (string, Place) { return u.Name, u.Place }
func (d Datum) label() (string, Place)   { return d.Name, d.Place }
func (a Axis) label() (string, Place)    { return a.Name, a.Place }

// find returns the index of the item with the given name, or -1.
func find[T named](list []T, name string) int {
	return slices.IndexFunc(list, func(item T) bool {
		itemName, _ := item.label()
		return itemName == name
	})
}

// put replaces the item of the same name, or else appends.
func put[T named](list []T, item T) []T {
	name, _ := item.label()
	if i := find(list, name); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

func remove[T named](list []T, name string) []T {
	if i := find(list, name); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func names[T named](list []T) []string {
	all := make([]string, len(list))
	for i, item := range list {
		all[i], _ = item.label()
	}
	return all
}

// lookUp is find for a name that the user wrote at place, and that must be in
// a list of things called plural.
func lookUp[T named](list []T, name, plural string, place Place) (int, *Error) {
	i := find(list, name)
	if i < 0 {
		return 0, place.Errorf("%s is not one of the %s", suggest.Excerpt(name), plural).Fix("%s", suggest.Remedy(name, plural, names(list)))
	}
	return i, nil
}
