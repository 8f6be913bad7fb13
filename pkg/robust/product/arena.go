package product

// arena lends out numbers, until it is reset.
type arena struct{ used []float64 }

func (a *arena) reset() { a.used = a.used[:0] }

// take returns n zeros.
func (a *arena) take(n int) []float64 {
	from := len(a.used)
	if from+n > cap(a.used) {
		a.used, from = make([]float64, 0, 2*(cap(a.used)+n)), 0
	}
	a.used = a.used[:from+n]
	clear(a.used[from:])
	return a.used[from : from+n : from+n]
}
