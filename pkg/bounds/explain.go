package bounds

import (
	"maps"
	"strconv"
	"strings"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// The description of a density refers to the quantity and the moments of the inner search that
// found it. Each reduction tells the reader what it has put in their place.

// explained adds a sentence, and the number that it names, to the description of a density.
func explained(b robust.Bound, sentence, name string, number float64) robust.Bound {
	return explainedWith(b, sentence, map[string]float64{name: number})
}

func explainedWith(b robust.Bound, sentence string, numbers map[string]float64) robust.Bound {
	if b.Description == nil || b.Description.Numbers == nil {
		return b
	}
	d := *b.Description
	d.Text, d.Numbers = d.Text+" "+sentence, maps.Clone(d.Numbers)
	maps.Copy(d.Numbers, numbers)
	b.Description = &d
	return b
}

// derived is a moment that a reduction adds, with its function in words. In those, # stands for
// the moment's place, which each of the numbers has after its name.
type derived struct {
	constraints.Moment
	function string
	numbers  map[string]float64
}

// squareOf returns the moment that a spread is if its formula has the given mean.
func squareOf(g *formula.Graph, s constraints.Spread, mean float64) derived {
	return derived{s.About(g, mean), "(g - centre_#)^2, for the formula g of a limited spread", map[string]float64{"centre": mean}}
}

// explainMoments tells of a task's derived moments.
func (t task) explainMoments(r robust.Range) robust.Range {
	if r.Lower.Description == nil && r.Upper.Description == nil {
		return r
	}
	for i, m := range t.derived {
		place, numbers := strconv.Itoa(len(t.class.Moments)-len(t.derived)+i+1), map[string]float64{}
		for name, number := range m.numbers {
			numbers[name+"_"+place] = number
		}
		sentence := strings.ReplaceAll("The function of moment # is "+m.function+".", "#", place)
		r.Lower, r.Upper = explainedWith(r.Lower, sentence, numbers), explainedWith(r.Upper, sentence, numbers)
	}
	return r
}
