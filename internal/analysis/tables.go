package analysis

import (
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/risk"
	"github.com/bip/bip/pkg/study"
)

// A Sink takes the numbers of a point as tidy tables and as arrays. It keeps its own errors.
type Sink interface {
	// Table returns what takes the rows of a table, whose cells are as package render takes them.
	// A name has the same header at every point.
	Table(name string, header ...string) func(cells ...any)
	// Array takes the values, in row-major runs, of one kind of result for the named unknown or quantity.
	Array(kind, name string, shape []int, runs ...[]float64)
}

// Tables gives a sink all that a point's findings hold.
func (r Revision) Tables(p *Point, sink Sink) error {
	t := &tables{r.scene(p), sink}
	for _, found := range p.findings {
		found.tables(t)
	}
	return t.err
}

type tables struct {
	*scene
	Sink
}

func (t *tables) table(name, header string) func(cells ...any) {
	return t.Table(name, strings.Fields(header)...)
}

func shape(size, columns int) []int {
	if columns > 0 {
		return []int{size / columns, columns}
	}
	if size > 0 {
		return []int{size}
	}
	return nil
}

// byUnknown writes a table with a row for each scalar and a column for each list, and an array of each list for each vector.
func (t *tables) byUnknown(name, header string, lists ...[]float64) {
	add, kinds := t.table(name, "unknown element "+header), strings.Fields(header)
	var row []any
	for first, u := range placedUnknowns(t.Study) {
		for i := range max(u.Size, 1) {
			row = append(row[:0], u.Name, orNil(u.Size > 0, i))
			for _, list := range lists {
				row = append(row, summary.Numbers(list).At(first+i))
			}
			add(row...)
		}
		for k, list := range lists {
			if u.Size > 0 && list != nil {
				t.Array(name+"_"+kinds[k], u.Name, shape(u.Size, u.Columns), shareOf(list, first, u))
			}
		}
	}
}

// quantity writes the rows of a quantity, and its array if it is a vector.
func (t *tables) quantity(analysis string, index int, vector bool, values, errors []float64) {
	add, name := t.table(analysis+"_quantities", "quantity element value error"), t.Study.Quantities[index].Name
	for i, value := range values {
		add(name, orNil(vector, i), value, summary.Numbers(errors).At(i))
	}
	if vector {
		t.Array(analysis+"_quantity", name, shape(len(values), t.quantityColumns(index)), values)
	}
}

func (f *fitFinding) tables(t *tables) {
	r := f.Result
	low, high := f.intervals()
	var pValues []float64
	for i := range r.StdError {
		pValues = append(pValues, r.PValue(i))
	}
	if !slices.ContainsFunc(pValues, func(p float64) bool { return p >= 0 }) {
		pValues = nil
	}
	t.byUnknown(fitName, "estimate std_error low high p_value", r.Estimate, r.StdError, low, high, pValues)
	if r.Covariance != nil && len(t.Study.Sweep) == 0 {
		t.Array("fit_covariance", "", []int{len(r.Estimate), len(r.Estimate)}, r.Covariance)
	}
	for i, q := range r.Quantities {
		t.quantity(fitName, i, q.Vector, q.Value, q.StdError)
	}
	add := t.table("fit_residuals", "data row fitted residual")
	for i := range r.Lines {
		line := f.wholeLine(t.scene, i)
		for k, fitted := range line.Fitted {
			add(line.Name, k*line.Stride, fitted, line.Residuals[k])
		}
	}
	if c := r.Curve; c != nil {
		add = t.table("fit_curve", r.Method.Parameter()+" residual_norm penalty_norm gcv")
		for k, amount := range c.Amount {
			add(amount, c.Residual[k], c.Penalty[k], summary.Numbers(c.GCV).At(k))
		}
	}
	if p := r.Picard; p != nil {
		add = t.table("fit_picard", "index singular_value coefficient")
		for k, value := range p.Values {
			add(k*p.Stride, value, p.Coefficients[k])
		}
	}
}

func (f *posteriorFinding) tables(t *tables) {
	r := f.Report.Summary
	t.byUnknown(posteriorName, "mean sd median low high map mean_error", r.Mean, r.SD, r.Median, r.Low, r.High, r.MAP, r.MeanError)
	for i := range r.Quantities {
		q := quantityOf(r, i)
		t.quantity(posteriorName, i, q.Vector, q.Value, q.Error)
	}
	detail := t.detail()
	add := t.table("posterior_marginals", "unknown value density probability")
	for i, name := range unknownNamesUpTo(t.Study, len(detail.Marginals)) {
		m := detail.Marginals[i]
		for k, x := range m.At {
			add(name, x, m.Density[k], nil)
		}
		for k, x := range m.Atoms {
			add(name, x, nil, m.Mass[k])
		}
	}
	if len(detail.Chains) > 0 {
		t.draws(detail.Chains)
	}
}

// unknownNamesUpTo names the first scalars, at no cost if none is wanted.
func unknownNamesUpTo(s *study.Study, count int) []string {
	if count == 0 {
		return nil
	}
	return unknownNames(s)[:count]
}

// draws writes an array for each unknown, and a table with a column for each scalar but those of long vectors.
func (t *tables) draws(chains []summary.Chain) {
	dimension := dimensionOf(t.Study)
	lead := []int{len(chains), len(chains[0].Values) / dimension}
	header, columns := []string{".chain", ".iteration"}, []int(nil)
	for first, u := range placedUnknowns(t.Study) {
		var runs [][]float64
		for _, chain := range chains {
			for draw := range slices.Chunk(chain.Values, dimension) {
				runs = append(runs, shareOf(draw, first, u))
			}
		}
		t.Array("draws", u.Name, slices.Concat(lead, shape(u.Size, u.Columns)), runs...)
		for i := 0; i < max(u.Size, 1) && u.Size <= fieldElements; i++ {
			header, columns = append(header, u.ElementName(i)), append(columns, first+i)
		}
	}
	add, row := t.Table("draws", header...), []any(nil)
	var logDensities, divergent [][]float64
	for c, chain := range chains {
		for k := 0; k < lead[1] && columns != nil; k++ {
			row = append(row[:0], c+1, k+1)
			for _, column := range columns {
				row = append(row, chain.Values[k*dimension+column])
			}
			add(row...)
		}
		logDensities, divergent = append(logDensities, chain.LogDensity), append(divergent, make([]float64, lead[1]))
		for _, k := range chain.Divergent {
			divergent[c][k] = 1
		}
	}
	if len(chains[0].LogDensity) > 0 {
		t.Array("stats", "lp", lead, logDensities...)
		t.Array("stats", "diverging", lead, divergent...)
	}
}

func (f *boundsFinding) tables(t *tables) {
	s := t.Study
	addRange := t.table(boundsName, "quantity element end value outer status log_evidence reference")
	addAtom, names := t.table("bounds_atoms", "quantity element end atom weight unknown value description"), unknownNames(f.searched(s))
	for i, quantity := range s.Quantities {
		b := f.elements(s, i)
		for k := range b.Ranges {
			for _, d := range sides {
				e, element := d.of(&b.Ranges[k]), orNil(f.Bands[i] != nil, k)
				addRange(quantity.Name, element, d.name, d.value(&b.Ranges[k]), e.Outer, string(e.Status), e.LogEvidence, b.References[k].Value)
				atoms, description := e.Atoms, any(nil)
				if e.Description != nil {
					atoms, description = e.Description.Atoms, e.Description.Text
				}
				rows := atoms.values()
				for at, x := range rows {
					if atom, column := at/(1+len(names)), at%(1+len(names)); column > 0 && !math.IsNaN(x) {
						addAtom(quantity.Name, element, d.name, atom, rows[at-column], names[column-1], x, description)
					}
				}
			}
		}
		if f.Bands[i] != nil {
			lower, upper, references := b.lists()
			for k, values := range [][]float64{lower, upper, references} {
				t.Array("bounds_"+[]string{"lower", "upper", "reference"}[k], quantity.Name, shape(len(values), b.Columns), values)
			}
		}
	}
}

func (f *bindingFinding) tables(t *tables) {
	add, on := t.table(bindingName, "quantity constraint rank end binding price price_error limit without without_status"), switchedOn(t.Study)
	for i, q := range f.Quantities {
		for rank, j := range q.ranking() {
			for k, hold := range q.Effects[j].Ends {
				price, without := hold.Price(), q.Effects[j].Without.Ends[k]
				add(t.Study.Quantities[i].Name, on[j].Name, rank+1, sides[k].name, orNil(hold.Known, hold.Binding), price.Slope, price.Error, price.Limit, without.Value, string(without.Status))
			}
		}
	}
}

func (f *experimentFinding) tables(t *tables) {
	addCandidate := t.table(experimentName, "candidate rank width widest_at width_now caveat")
	addOutcome := t.table(experimentName+"_outcomes", "candidate outcome lower upper status")
	for rank, i := range insight.Ranking(f.Prospects) {
		p, name := f.Prospects[i], t.Study.NextExperiment.Candidates[i].Name
		addCandidate(name, rank+1, p.Widest().Range.Width(), p.Widest().Value, f.Now.Width(), p.Caveat)
		for _, o := range p.Outcomes {
			addOutcome(name, o.Value, o.Range.Ends[0].Value, o.Range.Ends[1].Value, rangeStatus(o.Range))
		}
	}
}

func (f *stabilityFinding) tables(t *tables) {
	add := t.table(stabilityName, "measure variant value error")
	for i, variant := range t.Study.Stability.Against {
		add("hellinger", variant.Name, measured(f.Hellinger[i]).Value, measured(f.Hellinger[i]).Error)
	}
	add("lipschitz", nil, measured(f.Lipschitz).Value, measured(f.Lipschitz).Error)
}

func (f *riskFinding) tables(t *tables) {
	add, addBias := t.table(riskName, "size estimator mse mse_error coverage coverage_error failed doubtful"), t.table("risk_bias", "size estimator unknown element bias error")
	for _, i := range f.known(t.Study) {
		for estimator, r := range f.Sizes[i].Risks {
			size, name := sizeAt(t.Study, i), risk.Estimator(estimator).String()
			add(size, name, r.MSE, r.MSEError, r.Coverage, r.CoverageError, r.Failed, r.Doubtful)
			for first, u := range placedUnknowns(t.Study) {
				for k, bias := range shareOf(r.Bias, first, u) {
					addBias(size, name, u.Name, orNil(u.Size > 0, k), bias, r.BiasError.At(first+k))
				}
			}
		}
	}
}
