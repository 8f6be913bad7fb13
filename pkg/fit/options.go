package fit

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/regularise"
	"github.com/bip/bip/pkg/solver/resume"
	"github.com/bip/bip/pkg/study"
)

// A Method is a way to estimate the unknowns.
type Method string

// The methods. Only MAP uses the prior.
const (
	// LeastSquares is maximum likelihood, whatever the noise.
	LeastSquares Method = "least_squares"
	MAP          Method = "map"
	Tikhonov     Method = "tikhonov"
	TSVD         Method = "tsvd"
	Landweber    Method = "landweber"
	Kaczmarz     Method = "kaczmarz"
	CGLS         Method = "cgls"
)

// Parameter returns the name of the option that sets how much the method regularises, or "".
func (m Method) Parameter() string {
	switch m {
	case Tikhonov:
		return "alpha"
	case TSVD:
		return "rank"
	case Landweber, Kaczmarz, CGLS:
		return "iterations"
	}
	return ""
}

// Options say how to fit. The zero value asks for least squares.
type Options struct {
	Method Method
	// Amount is alpha, the rank or the number of iterations, unless Rule chooses it.
	Amount float64
	Rule   regularise.Rule
	// Step is that of Landweber or Kaczmarz; 0 chooses it.
	Step float64
	// Tikhonov's penalty is on differences of this Order, or else on Matrix, times the unknowns
	// less Toward. Matrix and Toward may cover all the unknowns or the only vector.
	Order  int
	Matrix operator.Linear
	Toward []float64
	// Enforce is how ranges and support constraints are kept; "" chooses it.
	Enforce minimise.Enforce
	// Level is that of the intervals; 0 means 0.95.
	Level float64
	// Starts is the number of searches, and Budget the most steps of each; 0 chooses them.
	Starts, Budget int
	// Draws, if at least 2, is the number of simulated data sets that are fitted for errors that nothing else gives.
	Draws int

	// Start, if set, asks for one local search from there, in which integer unknowns do not move.
	Start []float64
	// Brief leaves out singular values, fitted values, the covariance matrix, quantities and, but for MAP, the likelihood.
	Brief bool
	// Trail, if set, lets the fit be paused and saved.
	Trail *resume.Trail
	// Progress, if set, is kept up to date.
	Progress *Progress
	// Evaluator, if set, is the one that is used, so that its count can be read during a pause.
	Evaluator *model.Evaluator
}

// MethodOf returns the method that a study asks for.
func MethodOf(s *study.Study) Method { return cmp.Or(Method(s.Fit.Method), LeastSquares) }

// mostIterations limits an iteration that a study asks for.
const mostIterations = 10_000_000

// OptionsOf reads a study's options where the axes of its sweep have the given values.
func OptionsOf(s *study.Study, swept []float64) (Options, error) {
	given := &s.Fit
	o := Options{
		Method: MethodOf(s), Order: given.Order, Enforce: minimise.Enforce(given.Enforce),
		Level: given.Level, Starts: given.Starts, Budget: given.Budget, Draws: given.Draws,
	}
	order := study.Setting{}
	if given.Order > 0 {
		order.Datum = study.Datum{Name: "order", Place: given.Place}
	}
	for _, use := range []struct {
		*study.Setting
		methods string
	}{
		{&given.Alpha, "tikhonov"}, {&order, "tikhonov"}, {&given.Matrix, "tikhonov"}, {&given.Toward, "tikhonov"}, {&given.Rank, "tsvd"},
		{&given.Iterations, "landweber kaczmarz cgls"}, {&given.Step, "landweber kaczmarz"},
	} {
		if !use.IsZero() && !slices.Contains(strings.Fields(use.methods), string(o.Method)) {
			return o, use.Datum.Place.Errorf("the method %s takes no %s", o.Method, use.Datum.Name).
				Fix("remove it, or set method: it is an option of %s", render.List(strings.Fields(use.methods)))
		}
	}
	if !given.Matrix.IsZero() {
		if o.Order > 0 {
			return o, given.Matrix.Datum.Place.Errorf("the penalty has both an order and a matrix").Fix("remove one")
		}
		o.Matrix = model.Matrix(s.Resolve(given.Matrix, swept))
	}
	o.Toward = s.Resolve(given.Toward, swept).Values

	var err error
	if !given.Step.IsZero() {
		if o.Step, err = number(s, given.Step, swept, "a number above 0", func(x float64) bool { return x > 0 }); err != nil {
			return o, err
		}
	}
	switch amount := map[string]*study.Setting{"alpha": &given.Alpha, "rank": &given.Rank, "iterations": &given.Iterations}[o.Method.Parameter()]; {
	case o.Method.Parameter() == "":
	case amount.IsZero() || amount.Rule != "":
		o.Rule = cmp.Or(regularise.Rule(amount.Rule), regularise.GCV)
	case o.Method == Tikhonov:
		o.Amount, err = number(s, *amount, swept, "a number of 0 or more, or gcv, lcurve or discrepancy", func(x float64) bool { return x >= 0 })
	default:
		o.Amount, err = number(s, *amount, swept, "a whole number from 1 to 10,000,000, or gcv, lcurve or discrepancy",
			func(x float64) bool { return x >= 1 && x <= mostIterations && x == math.Trunc(x) })
	}
	return o, err
}

func number(s *study.Study, setting study.Setting, swept []float64, wanted string, valid func(float64) bool) (float64, error) {
	d := s.Resolve(setting, swept)
	if len(d.Values) != 1 {
		return 0, d.Place.Errorf("%s has %d values", setting.Datum.Name, len(d.Values)).Fix("give %s; to try several, name an axis of the sweep", wanted)
	}
	if !valid(d.Values[0]) {
		return 0, d.Place.Errorf("%s is %g", setting.Datum.Name, d.Values[0]).Fix("give %s", wanted)
	}
	return d.Values[0], nil
}
