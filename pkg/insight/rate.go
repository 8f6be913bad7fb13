package insight

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
)

// rateTolerance is that of the solve whose witness gives rates. Their errors go with its square root.
const rateTolerance = 1e-11

// A Rate is the price of a limit as an extreme prior shows it, with no further solve.
type Rate struct {
	Constraint int   `cbor:"1,keyasint"`
	Term       int   `cbor:"2,keyasint"`
	Direction  int   `cbor:"3,keyasint"`
	Price      Price `cbor:"4,keyasint"`
}

// Rates returns the [Range.Rates] of a change, given its question and the range that was found.
// They are those of a mean over a class of moments, where the change moves nothing.
func (c Change) Rates(m *model.Model, q bounds.Question, found robust.Range) []Rate {
	p := &pricer{model: m, question: q, witness: witness{q.Graph, found.Lower}}
	if c.Only == robust.UpperSide {
		p.side, p.Bound = 1, found.Upper
	}
	if c.Kind != Moved || c.Value != 0 || len(p.Witness) == 0 || p.Status == robust.Stopped || !isLinear(m, q) {
		return nil
	}
	limits, err := Limits(m)
	if err != nil || !p.findMultipliers() {
		return nil
	}
	var rates []Rate
	for i := range limits {
		rates = append(rates, p.rates(i, limits[i])...)
	}
	return rates
}

// A pricer reads the rates of one end from its witness.
type pricer struct {
	witness
	model    *model.Model
	question bounds.Question
	side     int
	// rows holds the moments of each constraint.
	rows [][]row
}

// A row is a moment under the witness.
type row struct {
	constraints.Moment
	mean, size float64
	// atLow and atHigh say which limits the mean is at.
	atLow, atHigh bool
	multiplier
}

func (r row) held() bool { return r.atLow || r.atHigh }

// isLinear reports whether a question is a linear-fractional program whose formulas call nothing.
func isLinear(m *model.Model, q bounds.Question) bool {
	class := constraints.Of(q.Constraints)
	_, free := class.FixSpreads(q.Graph)
	return q.Quantity.Kind == bounds.Mean && !q.Graph.HasCall(q.LogLikelihood) && (class.Plausible == 0 || q.LogThreshold != nil) &&
		len(m.Calls())+len(q.Kept)+len(free)+len(class.Shapes)+len(class.Independence)+len(class.Neighbourhoods) == 0
}

// rowsOf returns a constraint's moments. To the first order, a spread is a moment about the witness's mean.
func (p *pricer) rowsOf(c constraints.Constraint) (rows []row) {
	const room = 1e-9
	q, class := p.question, constraints.Of([]constraints.Constraint{c})
	for _, s := range class.Spreads {
		mean, _ := p.average(s.F)
		class.Moments = append(class.Moments, s.About(p.Graph, mean))
	}
	if class.Plausible > 0 {
		least := class.Plausible / constraints.Of(q.Constraints).Plausible
		class.Moments = append(class.Moments, constraints.Moment{F: scaledLikelihood(q), Low: least, High: math.Inf(1)})
	}
	for _, m := range class.Moments {
		mean, size := p.average(m.F)
		rows = append(rows, row{Moment: m, mean: mean, size: size, atLow: mean-m.Low <= room*size, atHigh: m.High-mean <= room*size})
	}
	return rows
}

// findMultipliers sets the rows, and reports whether the witness determines their multipliers.
func (p *pricer) findMultipliers() bool {
	var held []*row
	var formulas []formula.Node
	q, miss := p.question, 0.0
	for i, c := range q.Constraints {
		p.rows = append(p.rows, p.rowsOf(c))
		for k, r := range p.rows[i] {
			if !r.held() {
				continue
			}
			held, formulas = append(held, &p.rows[i][k]), append(formulas, r.F)
			if gap := min(math.Abs(r.mean-r.Low), math.Abs(r.mean-r.High)); gap > 0 {
				miss = max(miss, gap/r.size)
			}
		}
	}
	if held == nil {
		return false
	}
	found := p.multipliers(q.Quantity.Node, q.LogLikelihood, constraints.Of(q.Constraints).Support, formulas, miss)
	for k, y := range found {
		held[k].multiplier = y
	}
	return found != nil
}

// rates returns those of a constraint's limits that move the end outward, or none if any is in doubt.
func (p *pricer) rates(constraint int, limits []Limit) (rates []Rate) {
	if !slices.ContainsFunc(p.rows[constraint], row.held) {
		return nil
	}
	for _, l := range limits {
		switch price := p.price(constraint, l); {
		case !(price.Error <= aim*math.Abs(price.Slope)):
			return nil
		case outward(p.side)*float64(l.Direction)*price.Slope > 0:
			rates = append(rates, Rate{constraint, l.Term, l.Direction, price})
		}
	}
	return rates
}

// price weighs, by their multipliers, the room that the rows gain as a limit moves.
func (p *pricer) price(constraint int, l Limit) Price {
	const power, rounding = -20, 0x1p-50
	step, rows := math.Ldexp(float64(l.Direction), math.Ilogb(cmp.Or(l.Value, 1))+power), p.rows[constraint]
	moved, err := constraints.ReadOne(p.model, shifted(switchedOn(p.model)[constraint], l.Term, step))
	if err != nil {
		return Hold{}.Price()
	}
	price, after := Price{Limit: l.Value}, p.rowsOf(moved)
	if len(after) != len(rows) {
		return Hold{}.Price()
	}
	for k, r := range rows {
		if !r.held() {
			continue
		}
		room, limit := after[k].Low-r.Low, r.Low
		if r.atHigh && (!r.atLow || outward(p.side)*r.value > 0) {
			room, limit = after[k].High-r.High, r.High
		}
		if room -= after[k].mean - r.mean; room != 0 {
			price.Slope += r.value * room / step
			price.Error += (r.error*math.Abs(room) + rounding*math.Abs(r.value)*(math.Abs(limit)+r.size)) / math.Abs(step)
		}
	}
	return price
}

// checkedRates returns the rates of one end, if a difference bears out the steepest. That checks them
// all: extreme priors that tie have the same multipliers, but for the factor of their evidence.
func checkedRates(now Range, side int, solve Solver) (_ []Rate, pending bool) {
	const aboveNoise = 16 / Accuracy
	base := solve(Change{Kind: Moved, Only: only(side)})
	if len(base.Rates) == 0 {
		return nil, base.Ends[side].Status == robust.Searching
	}
	r := slices.MaxFunc(base.Rates, func(a, b Rate) int { return bySteepness(b.Price, a.Price) })
	step := math.Ldexp(float64(r.Direction), math.Ilogb(aboveNoise*now.precision(side, TightTolerance)/r.Price.Slope))
	end := solve(Change{Kind: Moved, Index: r.Constraint, Term: r.Term, Value: step, Only: only(side)}).Ends[side]
	if math.Abs((end.Value-base.Ends[side].Value)/step/r.Price.Slope-1) <= aim {
		return base.Rates, false
	}
	return nil, end.Status == robust.Searching
}
