package fit

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/solver/minimise"
)

// Status says how a fit ended.
type Status = minimise.Status

// The ends of a fit. An estimate that has not converged has no standard errors.
const (
	Converged = minimise.Converged
	Stopped   = minimise.Stopped
	Stalled   = minimise.Stalled
	// Unbounded means that there is no best estimate: the density rises for ever.
	Unbounded Status = "unbounded"
	// Unfinished is that of a fit that is still running, or paused.
	Unfinished Status = "unfinished"
)

// The numbers in these cbor tags are the stored format: never renumber or reuse one.

// A Result is an estimate, with what is known of its error. A number that does not
// exist is NaN, and Notes says why.
type Result struct {
	Method Method `cbor:"1,keyasint"`
	Status Status `cbor:"2,keyasint"`
	// Solver says in words how the estimate was found, and Enforce how ranges and
	// constraints were kept, if there are any.
	Solver  string           `cbor:"3,keyasint"`
	Enforce minimise.Enforce `cbor:"4,keyasint,omitempty"`
	Notes   []string         `cbor:"5,keyasint,omitempty"`
	// Steps counts those of the search that gave the estimate, and Starts the searches.
	Steps  int `cbor:"6,keyasint,omitempty"`
	Starts int `cbor:"7,keyasint,omitempty"`

	// Estimate and StdError hold all the unknowns, end to end. StdError is nil if none has one.
	Estimate []float64 `cbor:"8,keyasint"`
	StdError []float64 `cbor:"9,keyasint,omitempty"`
	// Covariance runs row by row. It is nil for more than 200 unknowns.
	Covariance []float64 `cbor:"10,keyasint,omitempty"`
	// An interval at Level reaches Critical standard errors to each side. That is
	// Student's quantile if EstimatedSD is set.
	Level       float64 `cbor:"11,keyasint"`
	Critical    float64 `cbor:"12,keyasint"`
	EstimatedSD bool    `cbor:"13,keyasint,omitempty"`
	// Freedom is the number of observations less the effective number of unknowns.
	Freedom float64 `cbor:"14,keyasint"`

	// ResidualSquares is their plain sum, and ChiSquare their sum in units of a known noise.
	ResidualSquares float64 `cbor:"15,keyasint"`
	ChiSquare       float64 `cbor:"16,keyasint"`
	LogLikelihood   float64 `cbor:"17,keyasint"`
	// LogPosterior adds the log-density of the prior, for MAP.
	LogPosterior float64 `cbor:"18,keyasint"`

	// Amount is alpha, the rank or the number of iterations, and Rule what chose it.
	Amount float64 `cbor:"19,keyasint"`
	Rule   string  `cbor:"20,keyasint,omitempty"`
	// Step is that of Landweber or Kaczmarz.
	Step  float64 `cbor:"21,keyasint"`
	Curve *Curve  `cbor:"22,keyasint,omitempty"`

	// Rank is the number of combinations of the unknowns that the data determine, and
	// Condition the ratio of the extreme singular values of the weighted model.
	Rank      float64 `cbor:"23,keyasint"`
	Condition float64 `cbor:"24,keyasint"`
	Picard    *Picard `cbor:"25,keyasint,omitempty"`

	// Lines follows the lines of the likelihood, and Quantities the study's quantities.
	Lines      []Line     `cbor:"26,keyasint,omitempty"`
	Quantities []Quantity `cbor:"27,keyasint,omitempty"`
}

func newResult(o Options) *Result {
	none := math.NaN()
	return &Result{
		Method: o.Method, Status: Converged, Level: o.Level, Rule: string(o.Rule), Critical: none, Freedom: none,
		ResidualSquares: none, ChiSquare: none, LogLikelihood: none, LogPosterior: none, Amount: none, Step: none, Rank: none, Condition: none,
	}
}

// A Curve holds what other amounts of regularisation give, from the most to the least.
type Curve struct {
	Amount []float64 `cbor:"1,keyasint"`
	// Residual and Penalty are the norms that the L-curve plots.
	Residual []float64 `cbor:"2,keyasint"`
	Penalty  []float64 `cbor:"3,keyasint"`
	GCV      []float64 `cbor:"4,keyasint"`
}

// Picard holds every Stride-th singular value of the weighted model, and the size of the
// data along its left singular vector.
type Picard struct {
	Stride       int       `cbor:"1,keyasint"`
	Values       []float64 `cbor:"2,keyasint"`
	Coefficients []float64 `cbor:"3,keyasint"`
}

// A Line is how one line of the likelihood is fitted.
type Line struct {
	Name string `cbor:"1,keyasint,omitempty"`
	// SD is the estimate of an sd that the line leaves unknown.
	SD float64 `cbor:"2,keyasint"`
	// Fitted and Residuals hold every Stride-th row. They are nil for a family with no centre.
	Stride    int       `cbor:"3,keyasint,omitempty"`
	Fitted    []float64 `cbor:"4,keyasint,omitempty"`
	Residuals []float64 `cbor:"5,keyasint,omitempty"`
}

// A Quantity is f at the estimate, for a quantity E[f], with its error by the delta method.
// Value is nil for other kinds, which need a posterior.
type Quantity struct {
	Value    []float64 `cbor:"1,keyasint,omitempty"`
	StdError []float64 `cbor:"2,keyasint,omitempty"`
	Vector   bool      `cbor:"3,keyasint,omitempty"`
}

// StandardError returns the standard error of element i.
func (r *Result) StandardError(i int) float64 {
	if r.StdError == nil {
		return math.NaN()
	}
	return r.StdError[i]
}

// Interval returns the confidence interval of element i.
func (r *Result) Interval(i int) (low, high float64) {
	reach := r.Critical * r.StandardError(i)
	return r.Estimate[i] - reach, r.Estimate[i] + reach
}

// PValue returns the two-sided p-value of the hypothesis that element i is 0. Only least
// squares has one, since the other estimates are biased.
func (r *Result) PValue(i int) float64 {
	t := -math.Abs(r.Estimate[i] / r.StandardError(i))
	switch {
	case r.Method != LeastSquares || math.IsNaN(t):
		return math.NaN()
	case r.EstimatedSD:
		return 2 * distuv.StudentsT{Sigma: 1, Nu: r.Freedom}.CDF(t)
	}
	return math.Erfc(-t / math.Sqrt2)
}
