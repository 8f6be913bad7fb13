package analysis

import (
	"slices"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// divide returns a point of a study as package marginal takes it, or nil if the scalar form serves:
// there is no vector to bound or to observe, and no field but what quadrature can integrate out.
// It is also all that can call an external model.
func divide(in *instance) (*marginal.Study, error) {
	if ExternalModels(in.Study) != nil {
		return nil, nil
	}
	fields := marginal.Fields(in.Parsed)
	if fields == nil || hasPlainPriors(in.Study, fields) {
		if m, err := in.model(); err == nil && (fields == nil || checkBounds(m) == nil) {
			return nil, nil
		}
	}
	divided, err := marginal.New(in.Parsed, in.at, fields)
	if err != nil && fields != nil { // a small vector may still be taken element by element
		if whole, failure := marginal.New(in.Parsed, in.at, nil); failure == nil && whole.Check() == nil {
			return whole, nil
		}
	}
	return divided, err
}

func hasPlainPriors(s *study.Study, fields []string) bool {
	return len(s.Models) == 0 && !slices.ContainsFunc(s.Prior, func(prior study.Entry) bool {
		return slices.Contains(fields, prior.Name) && !slices.Contains(syntax.Words(prior.Text), "normal")
	})
}

// divideStudy is divide for planning, where the first point stands for all and faults are left to the tasks.
func divideStudy(s *study.Study) *marginal.Study {
	parsed, err := model.Parse(s)
	if err != nil {
		return nil
	}
	if marginal.Fields(parsed) == nil {
		if _, err := withoutData(*s); err == nil {
			return nil
		}
	}
	divided, _ := divide(newInstance(parsed, s.Sweep.At(0)))
	return divided
}

// elementPlan leads the bounds of a divided study. One task reduces its fields, and the others,
// which share that reduction, each take a few elements of a quantity.
type elementPlan struct {
	study   *study.Study
	divided *marginal.Study
	// reducing is the template without the constraints, and asking that with them.
	reducing, asking *template
}

func followBounds(s *study.Study, shared blobs) sequel {
	p := &elementPlan{study: s, divided: divideStudy(s)}
	needed := withoutQuestions(s)
	needed.Quantities, needed.NextExperiment = s.Quantities, s.NextExperiment
	needed.Bounds = study.Bounds{Tolerance: s.Bounds.Tolerance, Budget: s.Bounds.Budget, Over: p.divided.Rest.Bounds.Over}
	p.asking = shared.operations(needed)
	needed.Constraints, needed.Bounds.Budget, needed.Seed = nil, 0, 0
	p.reducing = shared.operations(needed)
	return p.follow
}

// chunks returns the tasks' shares of a quantity.
func (p *elementPlan) chunks(quantity int) (chunks []chunk) {
	size, _ := p.divided.Shape(quantity)
	length := min(max(size/16, 8), 64)
	for first := 0; first < max(size, 1); first += length {
		chunks = append(chunks, chunk{Fields: p.divided.Fields, Quantity: quantity, First: first, Count: min(length, max(size, 1)-first)})
	}
	return chunks
}

// reduction returns the hash of the reduction, if the study has a field.
func (p *elementPlan) reduction(l *ledger) (bulk []job.Hash, done bool, _ error) {
	if p.divided.Fields == nil {
		return nil, true, nil
	}
	reply := reduceOperation.ask(l, p.reducing, reduceRequest{Fields: p.divided.Fields})
	hash, err := reply.value()
	return []job.Hash{hash}, reply.done, err
}

func (p *elementPlan) follow(l *ledger) (finding, error) {
	if l.bounds != nil {
		return l.bounds, nil
	}
	bulk, done, err := p.reduction(l)
	if !done || err != nil {
		return nil, err
	}
	found := &boundsFinding{Fields: p.divided.Fields, Bands: map[int]*band{}}
	var verdict verdict
	for quantity := range p.study.Quantities {
		b := new(band)
		for _, c := range p.chunks(quantity) {
			reply := rangesOperation.ask(l, p.asking, c, bulk...)
			results, err := reply.value()
			if done = done && reply.done; err != nil {
				return nil, err
			}
			for _, result := range padded(results, c.Count, rangeResult{Range: emptyRange()}) {
				b.Ranges = append(b.Ranges, verdict.weigh(result))
			}
			references, known, err := p.references(l, c, bulk)
			if b.References, done = append(b.References, references...), done && known; err != nil {
				return nil, err
			}
		}
		found.Ranges, found.References = append(found.Ranges, b.Ranges[0]), append(found.References, b.References[0])
		if size, columns := p.divided.Shape(quantity); size > 0 {
			b.Columns, found.Bands[quantity] = columns, b
		}
	}
	if !done {
		return found, nil
	}
	if conflict := verdict.conflict(); conflict != nil {
		return nil, conflict
	}
	l.bounds, l.elements = found, p
	return found, nil
}

func padded[T any](items []T, count int, filler T) []T {
	return append(items, slices.Repeat([]T{filler}, count-len(items))...)
}

func (p *elementPlan) references(l *ledger, c chunk, bulk []job.Hash) (_ []reference, done bool, _ error) {
	if len(p.study.Prior) == 0 {
		return padded(nil, c.Count, missingReference(p.study)), true, nil
	}
	reply := referencesOperation.ask(l, p.asking, c, bulk...)
	references, err := reply.value()
	return padded(references, c.Count, missingReference(p.study)), reply.done, err
}

// solver returns what answers changes to a quantity: for a band, with the average of its elements.
// after is the reduction after a candidate that is a vector.
func (p *elementPlan) solver(l *ledger, quantity int, after ...job.Hash) insight.Solver {
	bulk, _, _ := p.reduction(l) // which is known, since the bounds are
	basis := l.bounds.Ranges[quantity].basis(len(p.divided.Rest.Scalars()))
	return func(c insight.Change) insight.Range {
		chunks := p.chunks(quantity)
		if c.Kind == insight.Outcomes {
			chunks = []chunk{{Fields: p.divided.Fields, Quantity: quantity, Count: 1}}
		}
		ranges, weights := make([]insight.Range, len(chunks)), make([]float64, len(chunks))
		for i, part := range chunks {
			part.Change, ranges[i], weights[i] = &changeHead{c, basis}, insight.Pending(), float64(part.Count)
			if reply := changesOperation.ask(l, p.asking, part, slices.Concat(bulk, after)...); reply.done {
				var err error
				if ranges[i], err = reply.value(); err != nil {
					ranges[i] = insight.Unsolved(err.Error())
				}
			}
		}
		return insight.Average(ranges, weights)
	}
}
