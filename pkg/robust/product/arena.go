package product

// arena lends out numbers, until it is reset. Those that are not lent are 0.
type arena struct {
	numbers []float64
	used    int
}

func (a *arena) reset() {
	clear(a.numbers[:a.used])
	a.used = 0
}

// take returns n zeros.
func (a *arena) take(n int) []float64 {
	if a.used+n > len(a.numbers) {
		a.numbers, a.used = make([]float64, 2*(len(a.numbers)+n)), 0
	}
	a.used += n
	return a.numbers[a.used-n : a.used : a.used]
}
