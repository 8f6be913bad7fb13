package fit

import (
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/resume"
)

// pilotRows is how many rows stand for a long table while its optimum is looked for.
const pilotRows = 2048

// pilot fits a sample of the rows of a long table. It returns nil if the study is not of that kind, or
// asks for its searches to be counted.
func (f *fitter) pilot() (*outcome, error) {
	rows, least := f.rows()/max(len(f.joint.Lines), 1), 3*pilotRows
	if f.started() {
		least = 16 * pilotRows
	}
	counted := f.Starts > 0 || f.Budget > 0
	if rows < least || counted || !f.scouts() || f.Method.Parameter() != "" || f.integers() != nil || f.joint.Altered || len(f.joint.Study.Models) > 0 {
		return nil, nil
	}
	found, err := resume.Once(f.Trail, func() (found outcome, _ error) {
		small, err := f.sampled(rows)
		if err != nil || small.rows() != pilotRows*len(f.joint.Lines) {
			return found, nil //nolint:nilerr // the formulas do not work row by row
		}
		defer func() { f.Evaluator.Evaluations += small.Evaluator.Evaluations }()
		var guide *squares
		if small.problem.Squares = small.data.residuals(); f.problem.Smooth != nil || f.Method == MAP {
			small.newDensity()
			guide = small.data
		}
		if found, err = small.scout(guide); isBadStart(err) || err == nil && (found.Status == Unbounded || f.started() && !found.clear()) {
			return outcome{}, nil
		}
		return found, err
	})
	if err != nil || found.X == nil {
		return nil, err
	}
	return found, nil
}

// sampled returns the fit of one random row from each of pilotRows equal runs.
func (f *fitter) sampled(rows int) (*fitter, error) {
	rng, picked := rand.New(rand.NewPCG(f.joint.Study.Seed, 0)), make([]int, pilotRows)
	for i := range picked {
		picked[i] = i*rows/pilotRows + rng.IntN(rows/pilotRows)
	}
	s := *f.joint.Study
	s.Data = slices.Clone(s.Data)
	for k, d := range s.Data {
		if len(d.Values) == rows && d.Columns == 0 {
			s.Data[k].Values = make([]float64, pilotRows)
			for i, row := range picked {
				s.Data[k].Values[i] = d.Values[row]
			}
		}
	}
	parsed, err := model.Parse(&s)
	if err != nil {
		return nil, err
	}
	j, err := parsed.Joint(f.joint.Swept)
	if err != nil {
		return nil, err
	}
	options := f.Options
	if options.Evaluator, options.Progress = nil, nil; f.started() {
		options.Starts = 1
	}
	return prepare(j, options)
}
